"""Unpacks a transcript that its program has compressed with Zstandard."""

from __future__ import annotations

import sys
from typing import IO

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_CHUNK = 1 << 17


def unpack(descriptor: int, into: IO[bytes]) -> str | None:
    """Writes as much as can be read, and returns why the rest cannot."""
    with open(descriptor, "rb", closefd=False) as packed, zstd.ZstdFile(packed) as file:
        try:
            while chunk := file.read1(_CHUNK):
                into.write(chunk)
        except (zstd.ZstdError, EOFError) as error:
            return str(error)
    return None
