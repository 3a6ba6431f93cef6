import pytest

from bot.domain.config import BrokenConfig, Config, for_labels
from bot.domain.config_reading import parse_config

CLEAN = "label: fix me\nverify:\n  - make test\nchecks: {required: [test]}\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        b"---\n# Ours\nlabel: ' fix me '\nverify: make test\nsetup:\nchecks:\n  required: test",
        (CLEAN.replace("fix me", "fix\u00a0me") + "approval: Outsiders").encode(),
    ],
    ids=["byte-order mark", "UTF-16", "CRLF", "loosely typed", "pasted"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    config = parse_config(saved)

    assert config == parse_config(CLEAN.encode())
    assert (config.label, config.verify) == ("fix me", ("make test",))


@pytest.mark.parametrize("source", [b"", b"# Nothing yet\n", b"---\n"])
def test_an_empty_file_means_the_defaults(source):
    assert parse_config(source) == Config()


def test_a_label_with_a_combining_accent_is_the_label_as_github_spells_it():
    assert parse_config("label: re\u0301parer".encode()).label == "r\u00e9parer"


def test_words_that_yaml_would_convert_stay_as_typed():
    config = parse_config(b"label: 1.10\nverify: [true, no]\nchecks: {required: [3.10]}")

    assert (config.label, config.verify) == ("1.10", ("true", "no"))
    assert config.checks.required == ("3.10",)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("label: a\nVerify: x", "line 2: unknown key 'Verify'; did you mean 'verify'?"),
        ("budget:\n  attemps: 2", "line 2: unknown key 'budget.attemps'; did you mean 'attempts'?"),
        ("approval: always\napproval: never", "line 2: 'approval' is given twice"),
        ("\napproval: no", "line 2: approval: Input should be 'outsiders', 'always' or 'never'"),
        ("budget: {attempts: 0}", "line 1: budget.attempts: Input should be greater"),
        ("verify:\n  - echo a: b", "line 2: verify: a value with ': ' in it needs quotes"),
        ("verify: ! grep -r TODO .", "line 1: a value that starts with ! needs quotes"),
        ("verify: !cmd x", "line 1: a value that starts with ! needs quotes"),
        ("verify:\n\t- a", "line 2: it is indented with a tab"),
        ("proof: {required:true}", "line 1: 'required:true' has no value; put a space after ':'"),
        ("checks: {required: test, lint}", "line 1: 'lint' has no value"),
        ("budget: {tokens: 500,000}", "line 1: '000' has no value"),
        ("verify:\n  make lint\n  make test", "line 2: a value runs over several lines"),
        ("label: a\nverify:\u00a0make\nsetup: b", "line 2: there is a no-break space"),
        ("```yaml\nverify: make\n```", "line 1: it has a Markdown fence"),
        ("label: a\nprotected: *.lock", "line 2: a value that starts with * needs quotes"),
        ("verify: a\n---\nverify: b", "line 2: expected a single document"),
        ("- make test", "line 1: the file must hold 'key: value' pairs"),
        ("checks: [test]", "line 1: checks must hold 'key: value' pairs"),
        ("verify: &a [*a]", "nested over 8 deep"),
        ("[" * 5_000, "nested over 8 deep"),
        (f"a: &a [{'x,' * 99}]\nb: [{'*a,' * 99}]", "over 2000 values"),
        ("#" * 70_000, "over the limit of 64 KiB"),
    ],
    ids=range(23),
)
def test_a_mistake_is_named_and_never_falls_back_to_the_defaults(source, problem):
    config = parse_config(source.encode())

    assert isinstance(config, BrokenConfig)
    assert problem in config.problem


@pytest.mark.parametrize("rest", [b"\nverfy: x", b"\nverify: [unclosed", b"\0"])
def test_a_file_with_a_mistake_still_answers_to_its_label(rest):
    config = for_labels(parse_config(b"label: agent" + rest))

    assert (config.kind_of("agent"), config.kind_of("jobcard")) == ("fix", None)
