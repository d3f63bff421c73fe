"""The first process in a sandbox: `inside PROGRAM...`. When it ends, the kernel ends the rest.

It opens the ports that `outside` serves, hands them over, and runs the program.
"""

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

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE, signal.SIGXFSZ)


def main() -> None:
    given: dict[bytes, bytes] = __import__("posix").environ
    stderr, *ports = map(int, given[b"DESCRIPTOR_AND_PORTS"].split())
    os.set_inheritable(stderr, False)
    channel = socket.socket(fileno=os.dup(2))
    env = {name: value for name, value in given.items() if name.startswith(b"THREADLE_MARK_")}
    try:
        env |= _open_ports(channel, ports)
        for name, value in given.items():
            if name.startswith(b"INSIDE_"):
                env[name.removeprefix(b"INSIDE_")] = value
            elif name.startswith(b"FILE_"):
                path, content = (bytes.fromhex(each) for each in value.decode().split(" "))
                with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                    file.write(content)
        os.chdir(env[b"PWD"])
        os.putenv("PATH", env.get(b"PATH", b"/bin:/usr/bin"))
        actions = [(os.POSIX_SPAWN_DUP2, stderr, 2)]
        pid = os.posix_spawnp(
            sys.argv[1], sys.argv[1:], env, file_actions=actions, setsigdef=_SIGNALS
        )
    except OSError as error:
        channel.send(f"cannot start {sys.argv[1]}: {error}".encode(errors="backslashreplace"))
        os._exit(127)
    while (ended := os.wait())[0] != pid:
        continue
    channel.send(b"\0%d" % os.waitstatus_to_exitcode(ended[1]))
    os._exit(0)


def _open_ports(channel: "socket.socket", forwarded: list[int]) -> dict[bytes, bytes]:
    """Returns the variables that name the proxy."""
    listeners = []
    # The proxy comes last, or the kernel might give it one of the others.
    for port in (*forwarded, 0):
        listeners.append(listener := socket.socket())
        listener.bind(("127.0.0.1", port))
        listener.listen(128)
    env = proxy_variables(listeners[-1].getsockname()[1])
    in_order = [listeners[-1], *listeners[:-1]]
    descriptors = b"".join(each.fileno().to_bytes(4, sys.byteorder) for each in in_order)
    channel.sendmsg([b"ports"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, descriptors)])
    for listener in listeners:
        listener.close()
    return env


def proxy_variables(port: int) -> dict[bytes, bytes]:
    url = b"http://127.0.0.1:%d" % port
    env = {b"http_proxy": url, b"https_proxy": url, b"no_proxy": b"localhost,127.0.0.1,::1"}
    return (
        env | {name.upper(): value for name, value in env.items()} | {b"NODE_USE_ENV_PROXY": b"1"}
    )
