"""What every sandbox sees of the host, and what is made up for it."""

from collections.abc import Sequence
from pathlib import Path

from adapters.git.process import SYSTEM_PATH

CHECKOUT = "/workspace"
HOME = "/home/jobcard"
USER_ID = 1000
TMPFS_BYTES = 2 * 1024**3

SYSTEM_DIRECTORIES = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
# Named one by one: the rest of /etc holds keys, and settings with passwords in them.
PUBLIC_ETC = (
    "alternatives",
    "ca-certificates/extracted",
    "crypto-policies",
    "debian_version",
    "fonts",
    "java*",
    "ld.so.*",
    "ld-musl-*",
    "locale.alias",
    "magic*",
    "mime.types",
    "os-release",
    "pki/ca-trust",
    "pki/tls/certs",
    "protocols",
    "python3*",
    "services",
    "shells",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
    "terminfo",
)
FILES = {
    "/etc/passwd": (
        f"jobcard:x:{USER_ID}:{USER_ID}:Jobcard:{HOME}:/bin/sh\n"
        "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"
    ).encode(),
    "/etc/group": f"jobcard:x:{USER_ID}:\nnogroup:x:65534:\n".encode(),
    "/etc/hosts": b"127.0.0.1 localhost sandbox\n::1 localhost\n",
    "/etc/host.conf": b"multi on\n",
    "/etc/nsswitch.conf": b"passwd: files\ngroup: files\nhosts: files\n",
}


def system_arguments() -> list[str]:
    """Bubblewrap's options for an isolated, ordinary-looking system."""
    arguments = [
        *("--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent"),
        *("--new-session", "--clearenv", "--hostname", "sandbox"),
        *("--uid", str(USER_ID), "--gid", str(USER_ID), "--proc", "/proc", "--dev", "/dev"),
    ]
    for directory in ("/tmp", "/var/tmp", "/dev/shm"):
        arguments += ["--perms", "1777", "--size", str(TMPFS_BYTES), "--tmpfs", directory]
    for path in map(Path, SYSTEM_DIRECTORIES):
        if path.is_symlink():
            arguments += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists():
            arguments += ["--ro-bind", str(path), str(path)]
    # Left to itself, bubblewrap makes a file's parents private.
    arguments += ["--dir", "/etc"]
    for pattern in PUBLIC_ETC:
        for path in Path("/etc").glob(pattern):
            arguments += ["--ro-bind-try", str(path), str(path)]
    return arguments


def environment(toolchains: Sequence[Path]) -> dict[str, str]:
    programs = [str(toolchain / "bin") for toolchain in toolchains]
    return {
        "PATH": ":".join([*programs, SYSTEM_PATH]),
        "HOME": HOME,
        "USER": "jobcard",
        "LOGNAME": "jobcard",
        "LANG": "C.UTF-8",
        "TERM": "dumb",
    }
