"""Two steps that need a process of their own, because they change its namespaces.

Run as a script, with the standard library only:

    launch USER LOWER LAYER COUNT SOURCE... BWRAP ARGUMENT...
    listen PID PORT
"""

import ctypes
import fcntl
import os
import sys

CLONE_NEWNS = 0x00020000
CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
MS_NOSUID = 0x2
MS_NODEV = 0x4
MS_BIND = 0x1000
MS_REC = 0x4000
NS_GET_USERNS = 0xB701
# Covered by a tmpfs that only the launched bubblewrap sees.
STAGE = "/tmp"
# The directories of an overlay's layer.
UPPER, MERGED = "upper", "merged"

libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object) -> None:
    if getattr(libc, function)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def mount(source: str, target: str, kind: bytes | None, flags: int, options: str = "") -> None:
    paths = map(os.fsencode, (source, target))
    call("mount", *paths, kind, ctypes.c_ulong(flags), options.encode())


def enter_private_namespaces() -> None:
    """Get a mount namespace, inside a user namespace in which every id stays what it was.

    The user namespace spares root the need for CAP_SYS_ADMIN. Since root owns it, other
    processes of the sandbox's user cannot reach into the sandbox through /proc.
    """
    launcher = os.getpid()
    wait_end, signal_end = os.pipe()
    # Only a process that stays outside may write the maps.
    if (mapper := os.fork()) == 0:
        os.close(signal_end)
        if os.read(wait_end, 1):
            for name in ("uid_map", "gid_map"):
                ranges = os.read(os.open(f"/proc/self/{name}", os.O_RDONLY), 65536).splitlines()
                same = [b"%s %s %s\n" % (i, i, n) for i, _, n in map(bytes.split, ranges)]
                os.write(os.open(f"/proc/{launcher}/{name}", os.O_WRONLY), b"".join(same))
        os._exit(0)
    call("unshare", CLONE_NEWUSER | CLONE_NEWNS)
    os.write(signal_end, b"1")
    if os.waitpid(mapper, 0)[1] != 0:
        raise OSError("could not map ids into a user namespace")


def enter_own_namespaces() -> None:
    """The same for an ordinary user, who may map only their own ids."""
    user, group = os.geteuid(), os.getegid()
    call("unshare", CLONE_NEWUSER | CLONE_NEWNS)
    maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, content in maps.items():
        os.write(os.open(f"/proc/self/{name}", os.O_WRONLY), content.encode())


def mount_overlay(lower: str, layer: str) -> None:
    """Bubblewrap mounts overlays only from 0.11 on, and never as `volatile`.

    Without that option, the end of each sandbox would wait for the whole disk to be flushed.
    """
    # A volatile overlay leaves its work directory unfit for another.
    work = f"{layer}/work-{os.urandom(8).hex()}"
    os.mkdir(work)  # noqa: PTH102
    directories = {"lowerdir": lower, "upperdir": f"{layer}/{UPPER}", "workdir": work}
    # By descriptor, the host's paths need no escaping and stay out of the options.
    options = [
        f"{role}=/proc/self/fd/{os.open(path, os.O_PATH)}" for role, path in directories.items()
    ]
    options += ["userxattr", "volatile"]
    mount("overlay", f"{layer}/{MERGED}", b"overlay", MS_NOSUID | MS_NODEV, ",".join(options))


def launch(user: int, lower: str, layer: str, sources: list[str], argv: list[str]) -> None:
    as_root = os.geteuid() == 0
    if as_root:
        enter_private_namespaces()
    else:
        enter_own_namespaces()
    if lower:
        mount_overlay(lower, layer)
    if as_root:
        run_unprivileged(user, sources, argv)
    else:
        os.execve(argv[0], argv, {})


def run_unprivileged(user: int, sources: list[str], argv: list[str]) -> None:
    """Become `user` and run bubblewrap, which finds the nth source at STAGE/n.

    Bubblewrap resolves paths as its own user, to whom their real parents may be closed.
    """
    program = os.open(argv[0], os.O_RDONLY)
    opened = [os.open(source, os.O_PATH) for source in sources]
    mount("tmpfs", STAGE, b"tmpfs", 0)
    for number, descriptor in enumerate(opened):
        source, target = f"/proc/self/fd/{descriptor}", f"{STAGE}/{number}"
        # pathlib would add a third to the time that a launch takes.
        create = os.mkdir if os.path.isdir(source) else os.mknod  # noqa: PTH112
        create(target)
        mount(source, target, None, MS_BIND | MS_REC)
    # Opening /dev/stdout checks the owner of the pipe behind it.
    for output in (1, 2):
        os.fchown(output, user, user)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
    os.execve(program, argv, {})


def send_listener(pid: int, port: int) -> None:
    """Listen on the loopback of the sandbox around `pid`; pass the socket over standard input."""
    import socket

    network = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    call("setns", fcntl.ioctl(network, NS_GET_USERNS), CLONE_NEWUSER)
    call("setns", network, CLONE_NEWNET)
    with socket.create_server(("127.0.0.1", port)) as listener, socket.socket(fileno=0) as parent:
        socket.send_fds(parent, [b"1"], [listener.fileno()])


def main(step: str, first: str, second: str, *rest: str) -> None:
    if step == "listen":
        send_listener(int(first), int(second))
    else:
        layer, count, *words = rest
        launch(int(first), second, layer, words[: int(count)], words[int(count) :])


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except OSError as error:
        sys.exit(str(error))
