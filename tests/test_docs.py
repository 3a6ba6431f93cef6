"""The docs' links lead somewhere, and their examples of configuration work."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from bot.domain.config import BrokenConfig
from bot.domain.config_reading import parse_config

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return MarkdownIt("js-default").parse(page.read_text())


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def leads_somewhere(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@every_page
def test_each_link_within_the_project_leads_somewhere(page):
    spans = (span for block in blocks(page) for span in block.children or ())
    links = filter(None, (span.attrGet("href") or span.attrGet("src") for span in spans))

    assert not [each for each in links if "://" not in each and not leads_somewhere(each, page)]


@every_page
def test_each_example_of_configuration_is_accepted(page):
    read = [parse_config(each.content.encode()) for each in blocks(page) if each.info == "yaml"]

    assert not [each.problem for each in read if isinstance(each, BrokenConfig)]
