"""Which addresses code and prompts may travel to."""

from __future__ import annotations

import ipaddress
import re

from threadle import UsageError

# Narrower than a URL: urlsplit and Dask find different hosts in some of those.
_ADDRESS = re.compile(r"(tcp|tls)://([a-z0-9_.-]+|\[[0-9a-f:.]+\]):([0-9]{1,5})")
_PORTS = range(1, 1 << 16)


def scheduler_address(given: str) -> str:
    """The address, in the form that Dask takes. It looks no name up, and connects to nothing."""
    text = given.strip().lower().removesuffix("/")
    address = text if "://" in text else f"tcp://{text}"
    if not (parts := _ADDRESS.fullmatch(address)) or int(parts[3]) not in _PORTS:
        raise UsageError(
            f'--cluster must be tls://HOST:PORT, or tcp://127.0.0.1:PORT, not "{given[:200]}"'
        )
    if not is_private(address):
        raise UsageError(
            f"--cluster {address} is neither encrypted nor on loopback: anyone on the network "
            "could read your code, and run theirs here and on the workers. Start the cluster "
            f"with TLS (docs/cluster.md), and give tls://{parts[2]}:{parts[3]}."
        )
    return address


def is_private(address: str) -> bool:
    if not (parts := _ADDRESS.fullmatch(address.lower())):
        return False
    try:
        is_loopback = ipaddress.ip_address(parts[2].strip("[]")).is_loopback
    except ValueError:
        is_loopback = parts[2] == "localhost"
    return parts[1] == "tls" or is_loopback
