"""The parent of one sandbox: `outside REPORT HOSTS BUBBLEWRAP...`.

It serves the sandbox's only way to the network, and ends as the program inside has. It is no part
of the runner, so a program outlives a crash with its network. Like the supervisor, it runs without
`site` and imports next to nothing until there is a connection.
"""

import select
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    import signal
    import socket
else:
    import _signal as signal
    import _socket as socket
    import posix as os

_PASSED_IN = (b"INSIDE_", b"FILE_", b"THREADLE_MARK_", b"LD_LIBRARY_PATH")
_LOOPBACK = ("localhost", "127.0.0.1")
_MOST_PORTS = 250


def main() -> None:
    report, hosts, argv = sys.argv[1], sys.argv[2].split(), sys.argv[3:]
    # A stop signals every process. The program must get to answer it, so its parents hold still.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    # Programs reach loopback without a proxy, so these ports are opened inside as well.
    pairs = [host.rpartition(":") for host in hosts]
    forwarded = {int(port): name for name, _, port in pairs if name in _LOOPBACK}
    channel, pid = _start(argv, list(forwarded))
    listeners: dict[int, tuple[str, int] | None] = {}
    complaint, code, proxy = b"", None, None
    while True:
        ready = select.select([channel.fileno(), *listeners], [], [])[0]
        for listener in listeners.keys() & ready:
            if proxy is None:
                proxy = __import__("proxy").Proxy(hosts, lambda host: note(report, "host", host))
            proxy.accept(listener, listeners[listener])
        if channel.fileno() not in ready:
            continue
        message, attached, _, _ = channel.recvmsg(4096, 0 if listeners else 16 + 4 * _MOST_PORTS)
        if not message:
            break
        if attached:
            targets = [None, *((name, port) for port, name in forwarded.items())]
            listeners = dict(zip(memoryview(attached[0][2]).cast("i"), targets, strict=True))
        elif message.startswith(b"\0"):
            code = int(message[1:])
        else:
            complaint = (complaint + message)[-1000:]
    os.waitpid(pid, 0)
    if code is None and (complaint or not listeners):
        note(report, "error", complaint.decode(errors="replace"))
        os._exit(127)
    end_with(-signal.SIGKILL if code is None else code)


def _start(argv: list[str], ports: list[int]) -> "tuple[socket.socket, int]":
    """The channel is bubblewrap's stderr, so its complaints are not taken for the program's."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    os.set_inheritable(stderr := os.dup(2), True)
    given = {name: value for name, value in _environment() if name.startswith(_PASSED_IN)}
    given[b"DESCRIPTOR_AND_PORTS"] = " ".join(map(str, [stderr, *ports])).encode()
    actions = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 2)]
    pid = os.posix_spawn(argv[0], argv, given, file_actions=actions)
    theirs.close()
    return ours, pid


def _environment() -> list[tuple[bytes, bytes]]:
    return list(__import__("posix").environ.items())


def note(report: str, kind: str, text: str) -> None:
    try:
        with open(report, "a", encoding="utf-8") as file:
            file.write(f"{kind} {' '.join(text.split())}\n")
    except OSError:
        return


def end_with(code: int) -> None:
    if code < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -code != signal.SIGKILL:
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)
