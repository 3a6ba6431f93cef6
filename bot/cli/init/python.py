"""Proposes commands for a Python project. The sandbox is only sure to have `python3`."""

import re
import shlex

from bot.cli.init.proposal import Project, Proposal, Table

_MARKS = ("pyproject.toml", "setup.py", "requirements*.txt", "requirements/*.txt", "pytest.ini")
_TESTS = (
    *("test*.py", "*_test.py", "*/test*.py", "*/*_test.py"),
    *("test*/**/*test*.py", "[!.]*/tests/**/*test*.py", "src/**/test*.py"),
)
# In order of preference: the first that a project has is enough to run its tests.
_GROUPS = ("test", "tests", "testing", "dev")
_RUN_TIME_FILES = ("requirements.txt", "requirements/base.txt")
_TEST_FILES = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt")
_TEST_FILES_BELOW = ("requirements/{}.txt", "{}/requirements.txt")
_VENV = "python3 -m venv .venv"
# In the home directory, which is kept with the checkout but is no part of a change.
_TOOLS = "python3 -m venv ~/tools"
_PYTHON = ".venv/bin/python"


def python(project: Project) -> Proposal | None:
    has_tests = any(map(project.has, _TESTS))
    if not has_tests and not any(map(project.has, _MARKS)):
        return None
    pyproject = project.toml("pyproject.toml")
    if project.has("uv.lock"):
        kind, setup = "uv", _uv(pyproject)
    elif project.has("poetry.lock") or pyproject["tool"]["poetry"]:
        kind, setup = "Poetry", _poetry(pyproject)
    else:
        kind, setup = "pip", _pip(project, pyproject)
    verify = []
    if project.has("manage.py") and not _configures_pytest(project):
        verify = [f"{_PYTHON} manage.py test"]
    elif has_tests or _configures_pytest(project):
        # It runs unittest's tests too. A version that the project installed is left as it is.
        pip = "~/tools/bin/uv pip" if kind == "uv" else ".venv/bin/pip"
        setup.append(f"{pip} install pytest")
        verify = [f"{_PYTHON} -m pytest"]
    notes = [] if verify else ["It found no Python tests."]
    return Proposal(f"Python with {kind}", setup, verify, notes)


def _pip(project: Project, pyproject: Table) -> list[str]:
    patterns = (*_TEST_FILES, *_TEST_FILES_BELOW)
    for_tests = [pattern.format(group) for group in _GROUPS for pattern in patterns]
    files = (next(filter(project.has, names), None) for names in (_RUN_TIME_FILES, for_tests))
    wanted = [f"-r {name}" for name in files if name]
    setup = [_VENV]
    # Many a pyproject.toml only configures tools, and cannot be installed.
    is_application = str(pyproject["tool"]["uv"]["package"]) == "False"
    is_package = pyproject["project"] or pyproject["build-system"] or project.has("setup.py")
    if is_package and not is_application:
        extra = _first(_extras(project, pyproject))
        wanted.append(f"-e {shlex.quote(f'.[{extra}]' if extra else '.')}")
    if group := _first(pyproject["dependency-groups"].names):
        setup.append(".venv/bin/pip install 'pip>=25.1'")
        wanted.append(f"--group {group}")
    return [*setup, f".venv/bin/pip install {' '.join(wanted)}"] if wanted else setup


def _uv(pyproject: Table) -> list[str]:
    options = _option("--group", pyproject["dependency-groups"].names)
    options += _option("--extra", pyproject["project"]["optional-dependencies"].names)
    return [_TOOLS, "~/tools/bin/pip install uv", f"~/tools/bin/uv sync --locked{options}"]


def _poetry(pyproject: Table) -> list[str]:
    poetry = pyproject["tool"]["poetry"]
    options = _option("--with", poetry["group"].names + pyproject["dependency-groups"].names)
    extras = poetry["extras"].names + pyproject["project"]["optional-dependencies"].names
    options += _option("--extras", extras)
    # Poetry uses a .venv that it finds.
    install = f"~/tools/bin/poetry install --no-interaction{options}"
    return [_TOOLS, "~/tools/bin/pip install poetry", _VENV, install]


def _extras(project: Project, pyproject: Table) -> list[str]:
    older = project.text("setup.cfg") + project.text("setup.py")
    declared = older.partition("extras_require")[2]
    named = [
        name for name in _GROUPS if re.search(rf"""(^|["']){name}["']? *[:=]""", declared, re.M)
    ]
    return pyproject["project"]["optional-dependencies"].names + named


def _first(names: list[str]) -> str | None:
    return next((group for group in _GROUPS if group in names), None)


def _option(flag: str, names: list[str]) -> str:
    return f" {flag} {name}" if (name := _first(names)) else ""


def _configures_pytest(project: Project) -> bool:
    settings = "".join(map(project.text, ("pyproject.toml", "setup.cfg", "tox.ini")))
    has_section = re.search(r"^\[(tool[.:])?pytest", settings, re.MULTILINE)
    return bool(has_section) or project.has("pytest.ini") or project.has("conftest.py")
