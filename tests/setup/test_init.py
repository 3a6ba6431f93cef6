import json

import pytest

from bot.cli.errors import UsageError
from bot.cli.init.command import init
from bot.domain.config_reading import parse_config
from tests.support.processes import jobcard

VENV, TOOLS = "python3 -m venv .venv", "python3 -m venv ~/tools"
PIP, PYTEST = ".venv/bin/pip install", ".venv/bin/python -m pytest"
TESTS = {"tests/test_it.py": ""}
NPM = "npm install --global --prefix ~/tools"
PNPM, YARN = (f"PATH=~/tools/bin:$PATH {name}" for name in ("pnpm", "yarn"))


def package(manager=None, **scripts):
    return {"package.json": json.dumps({"scripts": scripts, "packageManager": manager})}


PROJECTS = {
    "requirements": (
        {"requirements.txt": "", "requirements-dev.txt": "", **TESTS},
        [VENV, f"{PIP} -r requirements.txt -r requirements-dev.txt", f"{PIP} pytest"],
        [PYTEST],
    ),
    "extras, with a byte-order mark": (
        {"pyproject.toml": "\ufeff[project.optional-dependencies]\r\ndev=[]\r\ntest=[]", **TESTS},
        [VENV, f"{PIP} -e '.[test]'", f"{PIP} pytest"],
        [PYTEST],
    ),
    "setup.py": (
        {"setup.py": "setup(extras_require={'tests': ['six']})", **TESTS},
        [VENV, f"{PIP} -e '.[tests]'", f"{PIP} pytest"],
        [PYTEST],
    ),
    "dependency groups": (
        {"pyproject.toml": "[project]\n[dependency-groups]\ndev=[]", **TESTS},
        [VENV, f"{PIP} 'pip>=25.1'", f"{PIP} -e . --group dev", f"{PIP} pytest"],
        [PYTEST],
    ),
    "only tools' settings": (
        {"pyproject.toml": "[tool.ruff]", "Makefile": "test:\n", **TESTS},
        [VENV, f"{PIP} pytest"],
        [PYTEST],
    ),
    "django": (
        {"requirements.txt": "", "manage.py": "", "shop/tests.py": ""},
        [VENV, f"{PIP} -r requirements.txt"],
        [".venv/bin/python manage.py test"],
    ),
    "uv": (
        {"pyproject.toml": "[dependency-groups]\ntest=[]", "uv.lock": "", **TESTS},
        [
            *(TOOLS, "~/tools/bin/pip install uv"),
            *("~/tools/bin/uv sync --locked --group test", "~/tools/bin/uv pip install pytest"),
        ],
        [PYTEST],
    ),
    "poetry": (
        {"pyproject.toml": "[tool.poetry.group.test]", **TESTS},
        [
            *(TOOLS, "~/tools/bin/pip install poetry", VENV),
            *("~/tools/bin/poetry install --no-interaction --with test", f"{PIP} pytest"),
        ],
        [PYTEST],
    ),
    "npm": (
        {**package(test="jest", build="tsc"), "package-lock.json": ""},
        ["npm ci"],
        ["CI=true npm run build", "CI=true npm run test"],
    ),
    "npm with no tests": (
        package(test='echo "Error: no test specified" && exit 1'),
        ["npm install --no-package-lock"],
        [],
    ),
    "pnpm": (
        {**package("pnpm@9.1.0+sha512.abc", test="vitest"), "pnpm-lock.yaml": ""},
        [f"{NPM} pnpm@9.1.0", f"{PNPM} install --frozen-lockfile"],
        [f"CI=true {PNPM} run test"],
    ),
    "a version that is not one": (
        package("pnpm@9; touch it"),
        [f"{NPM} pnpm@10", f"{PNPM} install"],
        [],
    ),
    "yarn 1": (
        {**package(test="jest"), "yarn.lock": "# yarn lockfile v1"},
        [f"{NPM} yarn@1", f"{YARN} install --frozen-lockfile"],
        [f"CI=true {YARN} run test"],
    ),
    "yarn 4": (
        {**package(test="jest"), "yarn.lock": "__metadata:\n"},
        [f"{NPM} @yarnpkg/cli-dist@4", f"{YARN} install --immutable"],
        [f"CI=true {YARN} run test"],
    ),
    "go and rust": (
        {"go.mod": "", "Cargo.toml": "[workspace]", "Cargo.lock": ""},
        ["go mod download", "cargo fetch --locked"],
        ["go test ./...", "cargo test --offline --locked --workspace"],
    ),
    "make": (
        {"Makefile": "test := 1\n.PHONY: check\ninstall deps:\nlint check: all\n"},
        ["make deps"],
        ["make check"],
    ),
    "nothing known": ({"README": ""}, [], []),
}


def lay_out(root, files):
    (root / ".git").mkdir()
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(("files", "setup", "verify"), PROJECTS.values(), ids=PROJECTS)
async def test_it_proposes_the_commands_that_fit(tmp_path, capsys, files, setup, verify):
    lay_out(tmp_path, files)
    await init(tmp_path, only_print=False)

    config = parse_config((tmp_path / ".github/jobcard.yml").read_bytes())
    assert (list(config.setup), list(config.verify)) == (setup, verify)
    assert ("stay unverified drafts" in capsys.readouterr().err) == (not verify)


async def test_it_writes_at_the_top_of_the_repository_and_never_overwrites(tmp_path):
    lay_out(tmp_path, {"go.mod": "", "cmd/main.go": ""})
    file = tmp_path / ".github/jobcard.yml"
    code, printed, _ = await jobcard("init", tmp_path / "cmd")
    assert (code, printed) == (0, file.read_text())
    assert (await jobcard("config", "check", file))[0] == 0

    file.write_text("verify: mine\n")
    with pytest.raises(UsageError, match="exists, and is left as it is"):
        await init(tmp_path, only_print=False)
    await init(tmp_path, only_print=True)
    assert file.read_text() == "verify: mine\n"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("package.json", "{,}", "package.json cannot be understood: .* line 1"),
        ("package.json", "[" * 100_000, "package.json cannot be understood"),
        ("pyproject.toml", "#" * 2**21, "pyproject.toml is over the limit of 1 MiB"),
    ],
    ids=["broken", "deep", "large"],
)
async def test_a_file_that_cannot_be_read_is_named(tmp_path, name, text, message):
    lay_out(tmp_path, {name: text})
    with pytest.raises(UsageError, match=message):
        await init(tmp_path, only_print=False)
    assert not (tmp_path / ".github").exists()
