"""The unfinished jobs that `make_jobs.py` keeps in a release's `jobs.json.gz`.

That file has `jobs`, their ids by name; `files`, all of the config dir and the projects; and
`hashed`, the text behind each fingerprint that depends on where those folders are.
"""

import base64
import gzip
import hashlib
import json
import re
from pathlib import Path

from tests.stored.releases import ROOT, write_stored_file

ENDINGS = ("failed", "interrupted", "waiting")


def answer(request, emit):
    """The scripted provider's script. The prompt's first word says what to do."""
    match request.prompt.split()[0]:
        case "List":
            return '```json\n{"names": ["ant", "bee"]}\n```'
        case "Draft":
            return "good" if "try again" in request.prompt else "bad"
        case "Edit":
            with (Path(request.directory) / "notes.txt").open("a") as notes:
                notes.write("by the agent\n")
            (Path(request.directory) / "new.txt").write_text("new\n")
            return "edited"
        case word:
            return f"<{word}>"


def fingerprint(text):
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def unpack_jobs(release, root):
    """Writes the files as the release would have written them in `root`. Returns the jobs' ids."""
    stored = json.loads(gzip.decompress((release / "jobs.json.gz").read_bytes()))
    fingerprints = {}

    def relocated(text):
        text = re.sub(r"[0-9a-f]{32,}", lambda found: fingerprints.get(found[0], found[0]), text)
        return text.replace(ROOT, str(root))

    for old, text in stored["hashed"].items():
        fingerprints[old] = fingerprint(relocated(text))
    for name, content in stored["files"].items():
        (path := root / relocated(name)).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            write_stored_file(path, relocated("".join(content)))
        else:
            path.write_bytes(base64.b64decode(content))
    return stored["jobs"]
