"""An HTTP proxy that connects only to listed hosts. It runs in `outside`, without threadle."""

import base64
import contextlib
import ipaddress
import os
import re
import socket
import threading
from collections.abc import Callable
from urllib.parse import unquote, urlsplit

_MOST_CONNECTIONS = 256
_MOST_NOTED = 50
_MOST_HEAD_BYTES = 64 << 10
_PATIENCE_S = 30
_REQUEST = re.compile(
    rb"(?P<method>[A-Z]+) (?P<scheme>http://)?(?P<host>[\w.-]{1,253}|\[[\da-fA-F:]+\])"
    rb"(:(?P<port>\d{1,5}))?(?P<path>[/?]\S*)? (?P<version>HTTP/1\.[01])"
)
_FOR_ONE_HOP = (b"proxy-", b"connection:", b"keep-alive:", b"host:")


class _Refused(Exception):
    pass


class Proxy:
    def __init__(self, hosts: list[str], note_refused: Callable[[str], None]) -> None:
        self._hosts = set(hosts)
        self._note_refused = note_refused
        self._noted: set[str] = set()
        self._room = threading.Semaphore(_MOST_CONNECTIONS)

    def accept(self, listener: int, target: tuple[str, int] | None) -> None:
        """With a `target`, the connection simply goes there."""
        with contextlib.suppress(OSError), socket.socket(fileno=os.dup(listener)) as listening:
            client = listening.accept()[0]
            if self._room.acquire(blocking=False):
                threading.Thread(target=self._serve, args=(client, target), daemon=True).start()
            else:
                client.close()

    def _serve(self, client: socket.socket, target: tuple[str, int] | None) -> None:
        try:
            with client, contextlib.suppress(OSError):
                client.settimeout(_PATIENCE_S)
                server = socket.create_connection(target) if target else self._answer(client)
                if server:
                    with server:
                        _relay(client, server)
        finally:
            self._room.release()

    def _answer(self, client: socket.socket) -> socket.socket | None:
        (first, *headers), body = _read_head(client)
        asked = _REQUEST.fullmatch(first)
        if not asked or (asked["method"] == b"CONNECT") == bool(asked["scheme"]):
            _reply(client, "400 Bad Request", "this is the proxy of threadle's sandbox")
            return None
        host, port = asked["host"].decode().lower().rstrip("."), int(asked["port"] or 80)
        try:
            server = self._connect(host, port)
        except _Refused as refusal:
            if len(self._noted) < _MOST_NOTED and str(refusal) not in self._noted:
                self._noted.add(str(refusal))
                self._note_refused(str(refusal))
            why = f"the sandbox does not allow {refusal}; the user's setting sandboxHosts can"
            _reply(client, "403 Forbidden", why)
            return None
        except (OSError, OverflowError, UnicodeError) as error:
            _reply(client, "502 Bad Gateway", f"cannot reach {host}:{port}: {error}")
            return None
        if asked["scheme"]:
            # One request only, since the client may mean the next for another host.
            line = b" ".join([asked["method"], asked["path"] or b"/", asked["version"]])
            named = b":".join(filter(None, (asked["host"], asked["port"])))
            kept = [each for each in headers if not each.lower().startswith(_FOR_ONE_HOP)]
            body = b"\r\n".join([line, b"Host: " + named, *kept, b"Connection: close", b"", body])
        else:
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        server.sendall(body)
        return server

    def _connect(self, host: str, port: int) -> socket.socket:
        """A name is looked up only once it is allowed: a look-up alone can carry data out."""
        labels = host.split(".")
        names = {host, *(".".join(["*", *labels[n:]]) for n in range(1, len(labels)))}
        has_its_port = any(f"{name}:{port}" in self._hosts for name in names)
        if not (has_its_port or (port in (80, 443) and names & self._hosts)):
            raise _Refused(host if port in (80, 443) else f"{host}:{port}")
        if upstream := _users_proxy(host, port):
            return _tunnel(upstream, f"{host}:{port}")
        failure = OSError("it has no address")
        for family, _, _, _, address in socket.getaddrinfo(
            host.strip("[]"), port, type=socket.SOCK_STREAM
        ):
            if not has_its_port and _is_this_machine(family, str(address[0])):
                raise _Refused(f"{host}:{port}")
            try:
                return socket.create_connection((str(address[0]), port), _PATIENCE_S)
            except OSError as error:
                failure = error
        raise failure


def _is_this_machine(family: int, address: str) -> bool:
    """Link-local addresses count too: a cloud hands out the machine's credentials there."""
    parsed = ipaddress.ip_address(address)
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    if parsed.is_loopback or parsed.is_link_local or parsed.is_unspecified:
        return True
    with contextlib.suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as trial:
        trial.bind((address, 0))
        return True
    return False


def _users_proxy(host: str, port: int) -> str | None:
    from urllib.request import getproxies, proxy_bypass

    return None if proxy_bypass(host) else getproxies().get("http" if port == 80 else "https")


def _tunnel(proxy: str, target: str) -> socket.socket:
    url = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    lines = [f"CONNECT {target} HTTP/1.1", f"Host: {target}"]
    if url.username:
        login = unquote(f"{url.username}:{url.password or ''}").encode()
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(login).decode()}")
    server = socket.create_connection((url.hostname or "", url.port or 80), _PATIENCE_S)
    server.sendall("\r\n".join([*lines, "", ""]).encode())
    if (status := _read_head(server)[0][0]).split()[1:2] != [b"200"]:
        server.close()
        raise OSError(f"your proxy answered {status.decode(errors='replace')}")
    return server


def _read_head(peer: socket.socket) -> tuple[list[bytes], bytes]:
    """Its lines, and what has come after them."""
    received = b""
    while b"\r\n\r\n" not in received:
        if len(received) > _MOST_HEAD_BYTES or not (piece := peer.recv(_MOST_HEAD_BYTES)):
            raise OSError("no whole HTTP header has come")
        received += piece
    head, _, rest = received.partition(b"\r\n\r\n")
    return head.split(b"\r\n"), rest


def _reply(client: socket.socket, status: str, why: str) -> None:
    body = f"{why}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    client.sendall(head.encode() + body)


def _relay(client: socket.socket, server: socket.socket) -> None:
    def copy(source: socket.socket, target: socket.socket) -> None:
        how = socket.SHUT_RDWR
        with contextlib.suppress(OSError):
            while piece := source.recv(1 << 16):
                target.sendall(piece)
            how = socket.SHUT_WR
        with contextlib.suppress(OSError):
            target.shutdown(how)

    for peer in (client, server):
        peer.settimeout(None)
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    (back := threading.Thread(target=copy, args=(server, client), daemon=True)).start()
    copy(client, server)
    back.join()
