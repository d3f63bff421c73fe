"""dbos_peer.py N: a DBOS workflow of N steps, on SQLite with WAL. Prints the workflow's seconds."""

import contextlib
import sqlite3
import sys
import tempfile
import time

from dbos import DBOS


@DBOS.step()
def add_one(number: int) -> int:
    return number + 1


@DBOS.workflow()
def count_to(steps: int) -> int:
    number = 0
    for _ in range(steps):
        number = add_one(number)
    return number


with tempfile.TemporaryDirectory() as folder:
    with contextlib.closing(sqlite3.connect(f"{folder}/steps.db")) as database:
        database.execute("PRAGMA journal_mode = WAL")
    url = f"sqlite:///{folder}/steps.db"
    DBOS(config={"name": "peer", "system_database_url": url, "log_level": "ERROR"})
    DBOS.launch()
    began = time.perf_counter()
    assert count_to(int(sys.argv[1])) == int(sys.argv[1])
    print(time.perf_counter() - began)
    DBOS.destroy()
