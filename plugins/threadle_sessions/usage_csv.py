"""A usage report's rows, for a spreadsheet."""

from __future__ import annotations

import csv
import io
from typing import Any

from threadle.cli.output import harmless

_FORMULA_STARTS = ("=", "+", "-", "@")


def usage_csv(report: dict[str, Any]) -> str:
    keys = [report["by"], *report["totals"]]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerows([keys, *([_cell(row[key]) for key in keys] for row in report["rows"])])
    return text.getvalue()


def _cell(field: object) -> object:
    if isinstance(field, bool):
        return str(field).lower()
    if isinstance(field, float):
        return f"{field:.6f}"
    if not isinstance(field, str | list):
        return field
    text = harmless(field if isinstance(field, str) else " ".join(field))
    # A spreadsheet would run it.
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
