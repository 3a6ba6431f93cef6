"""What Markdown turns into, as GitHub would render it."""

import re

from markdown_it import MarkdownIt

markdown = MarkdownIt("gfm-like")
# What GitHub acts on, even in the commit message that a squash merge makes of a body.
TRIGGER = re.compile(r"@\w|#\d|gh-\d|/issues/\d|\[skip ci|^/jobcard", re.IGNORECASE | re.MULTILINE)


def tokens(text):
    """Blocks and what is inside them, in one list."""
    return [each for block in markdown.parse(text) for each in (block, *(block.children or ()))]


def shown(text):
    """The words that a reader sees, a line to a line."""
    words = ("text", "code_inline", "fence")
    return "".join(each.content if each.type in words else "\n" for each in tokens(text))


def links(text):
    return [each.attrs["href"] for each in tokens(text) if each.type == "link_open"]
