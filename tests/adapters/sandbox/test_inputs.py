"""Which changes make a cached environment out of date."""

import pytest

from adapters.git.candidates import Entry
from adapters.sandbox.environment import Environment
from adapters.sandbox.inputs import outdates
from bot.domain.runs import Setup
from tests.adapters.sandbox_support import LIMITS

COMMIT = "0" * 40
COMMANDS = ("cd web && sh ./boot.sh", "make deps", "tool --from=conf/*.cfg 'my list' -e '.[dev]' .")
SETUP = Setup(COMMANDS, LIMITS, inputs=("/schema/", "!package.json"))


def edit_of(path):
    return Entry("100644", "100644", "1" * 40, "2" * 40, path)


ENVIRONMENT = Environment(
    COMMIT, COMMIT, [], rewritten=[edit_of("version")], copied=["lib/", "one.py"]
)


@pytest.mark.parametrize(
    "path",
    [
        *("pyproject.toml", "deep/down/package.json", "requirements/dev.txt", "a/Cargo.lock"),
        *("web/boot.sh", "Makefile", "conf/a.cfg", "my list", "schema/api.proto"),
        *("version", "lib/new.py", "one.py", "docs/.gitattributes"),
    ],
)
def test_setup_depends_on(path):
    assert outdates([edit_of("README"), edit_of(path)], SETUP, ENVIRONMENT)


@pytest.mark.parametrize(
    "path", ["web/app.js", "reboot.sh", "justfile", "docs/schema/x", "library/x.py", "caf\udce9"]
)
def test_setup_does_not_depend_on(path):
    assert not outdates([edit_of(path)], SETUP, ENVIRONMENT)


def test_with_no_setup_a_manifest_is_an_ordinary_file():
    assert not outdates(
        [edit_of("package.json")], Setup((), LIMITS), Environment(COMMIT, COMMIT, [])
    )
