"""Keeps `$name` and `[$name](target)` in a prompt from loading a skill, an app or a plugin.

Codex has no switch for this, and escaping would change the text. So whatever a prompt could be
taken to mention is switched off for that call.
"""

from __future__ import annotations

import json
import os
import re

from threadle import StepError

_NAME = re.compile(r"\$([\w:-]+)", re.ASCII)
_LINK = re.compile(r"\[[$@][\w:-]+\]\s*\((?=([^)]{1,4096})\))", re.ASCII)
_FEATURES = {"app://": "apps", "plugin://": "plugins"}
_LONGEST_NAME = 129  # A plugin's name, a colon and a skill's name.
_LONGEST_ARGUMENT = 128 * 1024 - 1


def mention_flags(prompt: str, directory: str) -> list[str]:
    targets = sorted({target.strip() for target in _LINK.findall(prompt)})
    flags = [
        f"--config=features.{feature}=false"
        for scheme, feature in _FEATURES.items()
        if any(target.startswith(scheme) for target in targets)
    ]
    names = sorted(name for name in set(_NAME.findall(prompt)) if len(name) <= _LONGEST_NAME)
    paths = (os.path.join(directory, each.removeprefix("skill://")) for each in targets)  # noqa: PTH118
    skills = [("name", name) for name in names]
    skills += [("path", path) for path in paths if os.path.isfile(path)]  # noqa: PTH113
    if not skills:
        return flags
    # These are added to the user's own `skills.config`.
    rules = (
        f"{{{key}={json.dumps(each, ensure_ascii=False)},enabled=false}}" for key, each in skills
    )
    flag = f"--config=skills.config=[{','.join(rules)}]"
    if len(os.fsencode(flag)) > _LONGEST_ARGUMENT:
        raise StepError(
            f"The prompt has {len(names):,} different words that begin with $, too many to keep "
            "Codex from taking them for skills. Pass that text as a file, or choose another "
            "provider.",
            retry=False,
        )
    return [*flags, flag]
