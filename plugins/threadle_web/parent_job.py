"""Tells the server of the job that a command runs in, so that what it starts is nested there."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from urllib.parse import quote, unquote

from threadle.process.variables import inherited_variable, passing_on

_HEADERS = {
    "threadle-parent-job": "THREADLE_PARENT_JOB",
    "threadle-parent-node": "THREADLE_PARENT_NODE",
}


def parent_headers() -> dict[str, str]:
    values = {header: inherited_variable(name) for header, name in _HEADERS.items()}
    return {key: quote(text, errors="surrogateescape") for key, text in values.items() if text}


def nested_as_told(headers: Mapping[str, str]) -> contextlib.AbstractContextManager[None]:
    told = {name: headers[header] for header, name in _HEADERS.items() if header in headers}
    return passing_on({key: unquote(text, errors="surrogateescape") for key, text in told.items()})
