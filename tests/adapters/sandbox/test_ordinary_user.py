"""Root and an ordinary user launch the sandbox differently, so root also tests the other way."""

import os
import subprocess
import sys
from pathlib import Path

from tests.adapters.sandbox_support import ROOT

STORIES = (
    "userland or of_the_host or cancelling or killed or private or intact or real_claude"
    " or (newer_base and overlays) or least_recently"
)
# Root in a container may not mount until it has a user namespace.
WITH_NAMESPACES = """
import os, sys
from adapters.sandbox.namespaces import enter_private_namespaces
enter_private_namespaces()
os.execvp(sys.argv[1], sys.argv[1:])
"""
AS_NOBODY = """
import os, sys
os.setgroups([]); os.setgid(65534); os.setuid(65534)
os.execv(sys.executable, [sys.executable, "-B", "-m", "pytest", *sys.argv[1:]])
"""


def open_view_of_the_host():
    """A private mount namespace in which anyone can reach this checkout and its Python."""
    argv = [sys.executable, "-c", WITH_NAMESPACES]
    argv += ["bwrap", "--dev-bind", "/", "/", "--perms", "1777", "--tmpfs", "/tmp"]
    needed = sorted({ROOT, Path(sys.prefix).resolve(), Path(sys.base_prefix)})
    closed = {up for path in needed for up in path.parents if not up.stat().st_mode & 0o001}
    for directory in sorted(closed):
        argv += ["--tmpfs", str(directory)]
    for path in needed:
        argv += ["--dir", str(path), "--ro-bind", str(path), str(path)]
    return [*argv, "--cap-add", "ALL", "--die-with-parent"]


def test_the_sandbox_works_for_an_ordinary_user():
    if os.geteuid() != 0:
        # Every other test has shown it.
        return
    folders = ["tests/adapters/sandbox", "tests/adapters/agents"]
    options = ["-q", "-p", "no:cacheprovider", "-k", STORIES]
    result = subprocess.run(
        [*open_view_of_the_host(), sys.executable, "-c", AS_NOBODY, *folders, *options],
        cwd=ROOT,
        env={"PATH": os.environ["PATH"], "HOME": "/tmp"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
