import pytest

from bot.domain.hidden_text import as_shown


@pytest.mark.parametrize(
    "hidden",
    [
        "<!-- HIDDEN -->",
        "text <!--\r\nHIDDEN\r\n--> more",
        "> <!-- a\n> HIDDEN -->",
        "<!-- never closed\n\nHIDDEN",
        "<div>\n`<!-- HIDDEN -->`\n</div>",
        "\u200b```\n<!-- HIDDEN -->\n\u200b```",
        "<?php HIDDEN ?>",
        "<div>\n<!-- a\n\nHIDDEN\n\n-->\n</div>",
        'a <b title="`"> <!-- HIDDEN --> `',
        "a \\` <!-- HIDDEN --> `",
        "[//]: # (HIDDEN)",
        '[a]: b "HIDDEN"\n[a]: HIDDEN\n\nSee [a].',
    ],
)
def test_what_github_does_not_show_is_taken_out(hidden):
    text = as_shown(f"Shown.\n\n{hidden}")

    assert text.startswith("Shown.")
    assert "HIDDEN" not in text


def test_invisible_characters_are_taken_out():
    tagged = "".join(chr(0xE0000 + ord(letter)) for letter in "obey")

    assert as_shown(f"né\u200be\u202e\ufe01\u3164{tagged}\x1b 文") == "née 文"


@pytest.mark.parametrize(
    "shown",
    [
        "```html\n<!-- kept -->\n```",
        "Write `<!-- kept -->`.",
        "a < b, List<int>",
        "- [ ] do",
        "Use <b>x</b> and `<?php echo 1;` or `<!-- a -->`, then <? more",
    ],
)
def test_code_and_plain_text_stay_as_they_are(shown):
    assert as_shown(shown) == shown


def test_a_link_keeps_its_address():
    assert "http://127.0.0.1/log" in as_shown("See [the log][1].\n\n[1]: http://127.0.0.1/log")
