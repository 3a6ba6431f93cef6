"""Which tracked files the result of `setup` depends on."""

import fnmatch
import functools
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress

from pathspec import GitIgnoreSpec

from adapters.git.candidates import Entry
from adapters.sandbox.environment import Environment
from adapters.sandbox.pointers import changes_how_files_are_checked_out
from bot.domain.runs import Setup

# Patterns as in .gitignore, so each matches anywhere in the tree.
MANIFESTS = {
    "Python": "pyproject.toml setup.py setup.cfg *requirements*.txt *requirements*.in "
    "*constraints*.txt **/requirements/*.txt **/requirements/*.in Pipfile pylock*.toml uv.toml "
    "poetry.toml pixi.toml tox.ini environment.y*ml conda-lock.yml .python-version",
    "JavaScript": "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml "
    "pnpm-workspace.yaml .pnpmfile.cjs .npmrc .yarnrc .yarnrc.yml .yarn/ bun.lockb bunfig.toml "
    "deno.json deno.jsonc .nvmrc .node-version **/patches/*.patch",
    "Rust": "Cargo.toml rust-toolchain rust-toolchain.toml **/.cargo/config*",
    "Go": "go.mod go.sum go.work go.work.sum",
    "Ruby": "Gemfile gems.rb gems.locked *.gemspec .ruby-version",
    "JVM": "pom.xml .mvn/ *.gradle *.gradle.kts gradle*.properties *.lockfile *.versions.toml "
    "*.sbt deps.edn project.clj",
    ".NET": "*.csproj *.fsproj *.vbproj *.sln *.slnx Directory.*.props packages.lock.json "
    "packages.config global.json [Nn]u[Gg]et.[Cc]onfig",
    "C and C++": "conanfile.* vcpkg.json vcpkg-configuration.json MODULE.bazel WORKSPACE",
    "Others": "composer.json mix.exs rebar.config pubspec.yaml Package.swift Package.resolved "
    "*.cabal cabal.project* stack.yaml *.opam build.zig.zon Project.toml Manifest.toml cpanfile",
    "Any": "*.lock .tool-versions mise.toml .mise.toml .gitmodules",
}
# Programs that read a file which the command does not name.
IMPLIED_FILES = {
    "make": ("Makefile", "makefile", "GNUmakefile", "*.mk"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
    "nox": ("noxfile.py",),
    "cmake": ("CMakeLists.txt", "*.cmake"),
}
SEPARATORS = re.compile(r"""[\s;&|<>()`"'=,]+""")
# The directory that a word is relative to is unknown, so only the end of a path is compared.
LEADING_DIRECTORY = re.compile(r"^(\.{1,2}/|\$[\w{}]+/|/workspace/|/)+")


def outdates(changes: Sequence[Entry], setup: Setup, environment: Environment) -> bool:
    """Whether a commit that differs by `changes` needs an environment of its own."""
    if any(map(changes_how_files_are_checked_out, changes)):
        return True
    if not setup.commands:
        return False
    files = {*environment.copied, *(entry.path for entry in environment.rewritten)}
    directories = tuple(path for path in environment.copied if path.endswith("/"))
    specs = (_usual_manifests(), GitIgnoreSpec.from_lines(setup.inputs))
    named = _named_by(setup.commands)
    return any(
        path in files
        or path.startswith(directories)
        or named.match(path)
        or any(spec.match_file(path) for spec in specs)
        for path in (entry.path for entry in changes)
    )


@functools.cache
def _usual_manifests() -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(" ".join(MANIFESTS.values()).split())


def _named_by(commands: Iterable[str]) -> re.Pattern[str]:
    words: set[str] = set()
    for command in commands:
        words.update(SEPARATORS.split(command))
        # For a quoted name with a space in it.
        with suppress(ValueError):
            words.update(shlex.split(command))
    names = {LEADING_DIRECTORY.sub("", word) for word in words}
    names.update(name for word in words for name in IMPLIED_FILES.get(word.rpartition("/")[2], ()))
    endings = [
        form for name in names for form in (fnmatch.translate(name), rf"{re.escape(name)}\Z")
    ]
    return re.compile(f"(?s:.*/)?(?:{'|'.join(endings)})")
