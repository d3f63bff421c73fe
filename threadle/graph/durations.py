"""Lengths of time as people write them, such as `90s` or `1h30m`."""

from __future__ import annotations

import re

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_PART = r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?(ms|s|m|h|d) ?"
_MOST_S = 365 * _UNITS["d"]


def seconds_in(duration: object) -> float:
    """A bare number is seconds. Raises ValueError, saying what to write."""
    text = str(duration).strip().lower() if type(duration) in (str, int, float) else ""
    text += "s" * text[-1:].isdigit() * (not re.search("[a-z]", text))
    seconds = 0.0
    if re.fullmatch(f"(?:{_PART}){{1,5}}", text):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
    if not 0 < seconds <= _MOST_S:
        raise ValueError("must be a time above 0 and up to a year, such as 90s, 10m or 1h30m")
    return seconds


def duration_of(milliseconds: int) -> str:
    """The duration as text, in the largest unit that leaves a whole number."""
    sizes = ((round(seconds * 1000), unit) for unit, seconds in reversed(_UNITS.items()))
    return next(f"{milliseconds // ms}{unit}" for ms, unit in sizes if milliseconds % ms == 0)
