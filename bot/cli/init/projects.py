"""Recognises the projects at the top of a repository, and proposes commands for each."""

import re
import shutil

from adapters.git.process import SYSTEM_PATH
from bot.cli.init.proposal import Project, Proposal
from bot.cli.init.python import python

# What `npm init` writes.
_NO_TEST = "no test specified"


def propose(project: Project) -> list[Proposal]:
    found = [each for kind in (python, _node, _go, _rust) if (each := kind(project))]
    # Beside a known project, a Makefile mostly wraps the same tests, with tools of its own choice.
    if not any(each.verify for each in found) and (make := _make(project)):
        found.append(make)
    return found


def _node(project: Project) -> Proposal | None:
    if not project.has("package.json"):
        return None
    package = project.json("package.json")
    name, _, version = str(package["packageManager"]).partition("+")[0].partition("@")
    version = version if re.fullmatch(r"\d[\w.-]*", version, re.ASCII) else ""
    if name not in ("npm", "pnpm", "yarn"):
        locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
        name, version = next((locks[each] for each in locks if project.has(each)), "npm"), ""
    tool, setup = _installing(project, name, version)
    scripts = package["scripts"]
    has_tests = str(scripts["test"]).strip() and _NO_TEST not in str(scripts["test"])
    steps = [step for step in ("typecheck", "build") if scripts[step]] + ["test"] * bool(has_tests)
    # Without it, several test runners wait for files to change.
    verify = [f"CI=true {tool} run {step}" for step in steps]
    notes = [] if has_tests else ["package.json has no test script."]
    return Proposal(f"Node with {name}", setup, verify, notes + _needs("node"))


def _installing(project: Project, name: str, version: str) -> tuple[str, list[str]]:
    """How the package manager is called, and the commands that install it and the packages."""
    if name == "npm":
        is_locked = project.has("package-lock.json") or project.has("npm-shrinkwrap.json")
        return "npm", ["npm ci" if is_locked else "npm install --no-package-lock"]
    package, lock, frozen = name, "yarn.lock", "--frozen-lockfile"
    if name == "pnpm":
        lock = "pnpm-lock.yaml"
        written_by = re.match(r"lockfileVersion: '?(\d+)", project.text(lock))
        version = version or {"5": "7", "6": "8"}.get(written_by[1] if written_by else "", "10")
    elif (version and not version.startswith("1.")) or "__metadata:" in project.text(lock):
        package, version, frozen = "@yarnpkg/cli-dist", version or "4", "--immutable"
    # On PATH, since a project's scripts call their package manager by name.
    tool = f"PATH=~/tools/bin:$PATH {name}"
    return tool, [
        f"npm install --global --prefix ~/tools {package}@{version or 1}",
        f"{tool} install {frozen}" if project.has(lock) else f"{tool} install",
    ]


def _go(project: Project) -> Proposal | None:
    if not project.has("go.mod"):
        return None
    setup = [] if project.has("vendor/modules.txt") else ["go mod download"]
    return Proposal("Go", setup, ["go test ./..."], _needs("go"))


def _rust(project: Project) -> Proposal | None:
    if not project.has("Cargo.toml"):
        return None
    locked = " --locked" if project.has("Cargo.lock") else ""
    workspace = " --workspace" if project.toml("Cargo.toml")["workspace"] else ""
    verify = f"cargo test --offline{locked}{workspace}"
    return Proposal("Rust", [f"cargo fetch{locked}"], [verify], _needs("cargo"))


def _make(project: Project) -> Proposal | None:
    text = next(filter(None, map(project.text, ("GNUmakefile", "makefile", "Makefile"))), "")
    rules = re.findall(r"^(\w[\w ./-]*)::?(?![:=])", text, re.MULTILINE)
    targets = {target for rule in rules for target in rule.split()}
    if not targets:
        return None
    # `install` would install the program itself, and outside the checkout.
    setup = [f"make {each}" for each in ("setup", "deps", "bootstrap") if each in targets]
    verify = [f"make {each}" for each in ("test", "tests", "check") if each in targets]
    notes = [] if verify else ["The Makefile has no `test` or `check`, so it is only built."]
    return Proposal("a Makefile", setup[:1], verify[:1] or ["make"], notes + _needs("make"))


def _needs(program: str) -> list[str]:
    if shutil.which(program, path=SYSTEM_PATH):
        return []
    return [f"Where Jobcard runs, `{program}` must be in /usr/bin or in JOBCARD_TOOLCHAINS."]
