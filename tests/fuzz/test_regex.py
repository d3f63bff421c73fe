"""Random patterns mean here what they mean in Node."""

import json
import random
import shutil
import subprocess

import pytest

from tests.agent_fixtures import SEARCH_PATH
from threadle_nodes import js_regex

PIECES = [
    *"aabbA1 -_é.^$|*+?()[]{},\n#&~:<>=!P",
    *(rf"\{letter}" for letter in "dDwWsSbBnt0128-./]([\\kcxuepé"),
    *("(?:", "(?=", "(?!", "(?<=", "(?<!", "(?<n>", r"\k<n>", "(a)", "(b|)", "[^", "[a-c]"),
    *("{2}", "{1,}", "{0,2}", "{,2}", "*?", "+?", r"\x41", r"\u00e9", r"\cJ", r"\101", "(?", "(*"),
]
TEXTS = [
    "",
    "a",
    "b",
    "ab",
    "aab",
    "A1",
    "a b",
    "a\nb",
    "é-_",
    "{,2}",
    "k<n>",
    "\\c",
    "8\x01",
    "xu",
]
IN_NODE = """
const {patterns, texts} = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(patterns.map(([source, ignoreCase]) => {
  try { return texts.map((text) => new RegExp(source, ignoreCase ? "mi" : "m").test(text)); }
  catch { return null; }
})));
"""


def test_random_patterns():
    if not (node := shutil.which("node", path=SEARCH_PATH)):
        pytest.skip("node is not installed")
    rng = random.Random(1)
    patterns = [
        ("".join(rng.choices(PIECES, k=rng.randint(1, 6))), rng.random() < 0.2) for _ in range(5000)
    ]
    asked = json.dumps({"patterns": patterns, "texts": TEXTS})
    told = subprocess.check_output([node, "-e", IN_NODE], input=asked, text=True)
    differences = []
    for (pattern, ignore_case), expected in zip(patterns, json.loads(told), strict=True):
        found = None
        if not js_regex.problem(pattern):
            compiled = js_regex.compiled(pattern, ignore_case)
            found = [compiled.search(text) is not None for text in TEXTS]
        # What only the engine here accepts, such as (?i), does no harm.
        if expected and found != expected:
            differences.append((pattern, ignore_case))
    assert not differences
