import re

from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.commands import parse_command
from bot.domain.foreign_text import block, clean_log, defuse, prose, span, visible
from bot.domain.secrets import find_secret
from tests.support.rendering import TRIGGER, markdown, shown, tokens

PIECES = ["`", "```", "~~~", "\n", "\r", "\n\n", " ", "<img src=x>", "![a](b)", "</details>", "\\"]
PIECES += ["@a", "#1", "\x1b[2J", "\u202e", "\n/jobcard stop", "<!-- jobcard", "-->", "|", "\udcff"]
PIECES += [
    "&#64;a",
    "&num;1",
    "[a]: b",
    "[a]",
    "# ",
    "> ",
    "\n---",
    "\n===",
    "\n- ",
    "\t",
    "*",
    "$",
]
PIECES += ["GH-1", "[skip ci]", "<https://a.example>", "    "]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)
seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)


@seeded
@given(hostile)
def test_any_text_in_a_block_renders_as_one_block_of_code(text):
    rendered = block(visible(text)) + "\n\nafter"

    kinds = [token.type for token in markdown.parse(rendered)]
    assert kinds == ["fence", "paragraph_open", "inline", "paragraph_close"]
    assert parse_command(rendered) is None
    assert "<!-- jobcard" not in rendered


@seeded
@given(hostile)
def test_any_text_in_a_span_renders_as_one_span_of_code(text):
    _, inline, _ = markdown.parse(f"before {span(text)} after")

    assert [token.type for token in inline.children] == ["text", "code_inline", "text"]


@seeded
@given(hostile)
def test_any_text_as_prose_renders_as_words_and_lists_that_trigger_nothing(text):
    rendered = prose(text) + "\n\n# After"

    *own, heading, _, _, _ = tokens(rendered)
    harmless = "paragraph|inline|text|softbreak|bullet_list|ordered_list|list_item"
    assert heading.type == "heading_open"
    assert all(re.match(harmless, t.type) or t.markup == "linkify" for t in own), rendered
    assert not TRIGGER.search(shown(rendered))
    assert parse_command(rendered) is None
    assert "<!-- jobcard" not in rendered


def test_prose_reads_as_it_was_written():
    text = "Use `a_b * 2` <here>, not C:\\tmp\\*.py & [so](on)"

    assert shown(prose(text)).strip() == text


@seeded
@given(hostile)
def test_no_control_character_reaches_a_terminal(text):
    assert not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e\udcff]", clean_log(text, 1_000))


def test_defused_text_reads_the_same_and_triggers_nothing():
    text = "@team fixes #1, GH-2, a/b#3 and https://github.com/a/b/issues/4 [skip ci]"

    assert defuse(text).replace("\u2060", "") == text
    assert not re.search(r"@team|#\d|GH-\d|/issues/|\[skip", defuse(text))


def test_a_key_is_a_secret_and_code_that_names_its_header_is_not():
    header = "-----BEGIN RSA " + "PRIVATE KEY-----"

    assert find_secret(f"{header}\n{'A1b/' * 16}\n") == "private key"
    assert find_secret(f"if text.startswith('{header}'):\n    return load(text)\n") is None
