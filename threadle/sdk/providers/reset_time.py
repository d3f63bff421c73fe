"""Reads from a usage-limit message when the limit ends."""

from __future__ import annotations

import re
import zoneinfo
from datetime import datetime, timedelta

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPAN = r"(\d+) ?(days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[dhms])(?![a-z])"
_NAMED_DATE = rf"\b({'|'.join(_MONTHS)})[a-z]* (\d\d?)(?:st|nd|rd|th)?\b(?:,? (\d{{4}}))?"


def reset_time(message: str, now: float) -> float | None:
    """The time of the reset, in epoch seconds, for a message written at `now`; None if it names no
    time."""
    if epoch := re.search(r"\|(\d{10})\b", message):
        return float(epoch[1])
    cue = re.search(r"(?:reset|try again|regain access).*", message, re.IGNORECASE | re.DOTALL)
    if not cue:
        return None
    words = cue[0].lower()
    if wait := re.search(rf"\bin ((?:{_SPAN}(?:\W|and)*)+)", words):
        return now + sum(int(n) * _SECONDS[unit[0]] for n, unit in re.findall(_SPAN, wait[1]))
    try:
        named = re.search(r"\bUTC\b|(?<=\()[A-Z]\w+/[\w/+-]+(?=\))", cue[0])
        zone = zoneinfo.ZoneInfo(named[0]) if named else None
        return _moment(words, datetime.fromtimestamp(now, zone))
    except (ValueError, zoneinfo.ZoneInfoNotFoundError):
        return None


def _moment(words: str, now: datetime) -> float | None:
    day = _day(words, now)
    moment = (day or now).replace(hour=0, minute=0, second=0, microsecond=0)
    if clock := re.search(r"\b(\d\d?)(?::(\d\d))? ?([ap])m\b", words):
        hour = int(clock[1]) % 12 + (12 if clock[3] == "p" else 0)
        # The seconds were cut off, so only the end of that minute is sure to be late enough.
        moment = moment.replace(hour=hour, minute=int(clock[2] or 0)) + timedelta(minutes=1)
    elif clock := re.search(r"\b(\d\d?):(\d\d)\b", words):
        moment = moment.replace(hour=int(clock[1]), minute=int(clock[2]))
    elif not day:
        return None
    # A limit that has only just been due to lift is late, not a day away.
    if not day and moment < now - timedelta(hours=1):
        moment += timedelta(days=1)
    return moment.timestamp()


def _day(words: str, now: datetime) -> datetime | None:
    if iso := re.search(r"\b(\d{4})-(\d\d)-(\d\d)", words):
        year, month, day = map(int, iso.groups())
    elif american := re.search(r"\b(\d\d?)/(\d\d?)/(\d{4})", words):
        month, day, year = map(int, american.groups())
    elif named := re.search(_NAMED_DATE, words):
        month, day = _MONTHS.index(named[1]) + 1, int(named[2])
        year = int(named[3] or now.year + (month < now.month))
    else:
        return None
    return now.replace(year=year, month=month, day=day)
