"""Tells how a JSON or YAML file is encoded."""

import codecs
import json


def encoding_of(content: bytes) -> str:
    """An encoding that leaves a byte order mark in the text, so that it is written again."""
    found = json.detect_encoding(content).removesuffix("-sig")
    if found in ("utf-16", "utf-32"):
        return f"{found}-{'le' if content.startswith(codecs.BOM_LE) else 'be'}"
    return found
