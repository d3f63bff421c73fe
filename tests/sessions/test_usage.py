import csv
import io
import json
import os
import random
import signal
import sqlite3
import time
from pathlib import Path

import pytest

from tests.graphs import wait_for
from tests.sessions.stores import MODEL, NOON, Transcript, big_store, outputs
from threadle import App, Provider, Registry, SessionReader, ThreadleError, UsageError, hookimpl
from threadle_claude.reader import ClaudeReader
from threadle_sessions.usage import usage


def output(app):
    return usage(app)["totals"]["outputTokens"]


def test_the_highest_count_of_a_response_wins_and_outlives_its_transcript(threadle_app, sessions):
    transcript = Transcript("one").user("hi").answer("a", 4).answer("a", 4)
    early = transcript.path.read_bytes()
    assert output(threadle_app) == 4
    transcript.answer("a", 120)
    assert output(threadle_app) == 120
    transcript.path.write_bytes(early)
    transcript.answer("b", 5)
    assert output(threadle_app) == 125
    transcript.path.unlink()
    assert output(threadle_app) == 125
    assert sessions.listed(threadle_app) == []


@pytest.mark.parametrize(("original", "copy"), [("aaa", "zzz"), ("zzz", "aaa")])
@pytest.mark.parametrize("copy_first", [False, True])
def test_a_forks_history_is_charged_to_the_original(
    threadle_app, sessions, original, copy, copy_first
):
    first = Transcript(original).user("hi").answer("shared", 100)
    first.copy(copy).user("more").answer("own", 7)
    if copy_first:
        aside = first.path.rename(first.path.with_suffix(".away"))
        assert output(threadle_app) == 107
        aside.rename(first.path)
    assert {row["id"]: row["tokensOut"] for row in sessions.listed(threadle_app)} == {
        original: 100,
        copy: 7,
    }
    assert output(threadle_app) == 107


def test_any_history_of_changes_gives_each_responses_highest_count(threadle_app):
    rng, live, highest = random.Random(1), [], {}
    for step in range(60):
        move = rng.choice(["new", "say", "say", "say", "fork", "cut", "delete"]) if live else "new"
        if move == "new":
            live.append(Transcript(f"s{step}").user("hi"))
        elif move == "say":
            name, count = f"m{rng.randrange(15)}", rng.randrange(1000)
            rng.choice(live).answer(name, count)
            highest[name] = max(count, highest.get(name, 0))
        elif move == "fork":
            live.append(rng.choice(live).copy(f"s{step}"))
        elif move == "cut":
            path = rng.choice(live).path
            path.write_bytes(b"".join(path.read_bytes().splitlines(True)[:2]))
        else:
            live.pop(rng.randrange(len(live))).path.unlink()
        assert output(threadle_app) == sum(highest.values()), (step, move)


def test_only_what_changed_is_read(threadle_app, monkeypatch):
    scans, scan = [], ClaudeReader.scan

    def noted(reader, source, bookmark=None):
        found = scan(reader, source, bookmark)
        scans.append((source.session, [charge.id for charge in found.charges]))
        return found

    Transcript("rests").user("hi").answer("a", 1)
    grows = Transcript("grows").user("hi").answer("b", 1)
    usage(threadle_app)
    monkeypatch.setattr(ClaudeReader, "scan", noted)
    grows.answer("c", 1)
    assert (output(threadle_app), output(threadle_app)) == (3, 3)
    assert scans == [("grows", ["c"])]


def test_prices_estimates_and_unknown_models(cli):
    hour = {"cache_creation_input_tokens": 2_000_000, "input_tokens": 0}
    hour["cache_creation"] = {"ephemeral_1h_input_tokens": 1_000_000}
    transcript = Transcript("one").user("hi").answer("a", 1_000_000, **hour)
    transcript.answer("b", 1_000_000, model="home-made", input_tokens=0)

    def rows():
        report = cli("usage", "--by", "model", "--json").json
        return {
            r["model"]: (r["costUsd"], r["estimate"], r["unknownModels"]) for r in report["rows"]
        }

    # A prompt of that length has the long-context rates.
    assert rows() == {MODEL: (22.5 + 7.5 + 12, True, []), "home-made": (75, True, ["home-made"])}
    table = cli("usage").out
    assert "≈$117.00?" in table
    assert "no price is known for home-made" in table
    prices = {"prices": {"home-made": {"input": 1, "output": 2}}}
    Path(os.environ["THREADLE_CONFIG_DIR"], "settings.json").write_text(json.dumps(prices))
    assert rows()["home-made"] == (2, True, [])


def test_days_are_local(cli, monkeypatch):
    # Kathmandu's midnight is at 18:15 UTC.
    midnight = NOON + (6 * 60 + 15) * 60_000
    Transcript("one", time=midnight - 3).user("hi").answer("a", 1).answer("b", 10)
    monkeypatch.setenv("TZ", "UTC0")
    assert outputs(cli("usage", "--json").json) == {"2026-03-10": 11}
    monkeypatch.setenv("TZ", "NPT-5:45")
    assert outputs(cli("usage", "--json").json) == {"2026-03-10": 1, "2026-03-11": 10}
    assert outputs(cli("usage", "--json", "--until", "2026-03-10").json) == {"2026-03-10": 1}
    assert outputs(cli("usage", "--json", "--since", "2026-03-11").json) == {"2026-03-11": 10}


@pytest.mark.parametrize(
    ("given", "says"),
    [
        ({"by": "modle"}, 'did you mean "model"'),
        ({"since": "03/04/2026"}, "since must be a day"),
        ({"until": "99999999999d"}, "until must be a day"),
        ({"since": "today", "until": "1d"}, "is after"),
    ],
)
def test_a_bad_request_is_explained(threadle_app, given, says):
    with pytest.raises(UsageError, match=says):
        usage(threadle_app, **given)


def test_csv_cells_are_never_formulas(cli):
    Transcript("one").user("hi").answer("a", 5, model='=SUM(1,"2")\x1b]0;x\x07')
    (row,) = csv.DictReader(io.StringIO(cli("usage", "--by", "model", "--csv").out))
    assert row["model"] == row["unknownModels"] == '\'=SUM(1,"2")\\x1b]0;x\\x07'
    assert row["outputTokens"] == "5"


def test_a_flaw_costs_one_record_and_is_flagged_until_it_is_mended(cli):
    damaged = Transcript("damaged").user("lone \ud83d").answer("a", 1).append(b"\xff{\n")
    damaged.answer("b", 10)
    growing = Transcript("growing").user("hi").answer("c", 100)
    whole = growing.path.read_bytes()
    growing.path.write_bytes(whole[:-20])
    for _ in range(2):
        ran = cli("usage", "--json")
        assert ran.json["totals"]["outputTokens"] == 11
        assert len(ran.json["warnings"]) == ran.err.count("⚠") == 2
    growing.append(whole[-20:])
    report = cli("usage", "--json").json
    assert report["totals"]["outputTokens"] == 111
    assert [line.split(": ")[0] for line in report["warnings"]] == ["claude-code:damaged"]


class Locked(Provider, SessionReader):
    id = "locked"
    call = folders = scan = pages = None

    @hookimpl
    def threadle_providers(self):
        return [self]

    def reader(self):
        return self

    def sources(self):
        raise ThreadleError("its database is locked")


def test_an_unreadable_store_or_source_costs_no_other(threadle_home, monkeypatch):
    scan = ClaudeReader.scan
    Transcript("good").user("hi").answer("a", 1)
    Transcript("bad").user("hi").answer("b", 10)
    app = App(threadle_home, Registry({"locked": Locked()}))
    with monkeypatch.context() as broken:
        broken.setattr(
            ClaudeReader, "scan", lambda r, s, b: 1 / (s.session != "bad") and scan(r, s)
        )
        report = usage(app)
    assert report["totals"]["outputTokens"] == 1
    assert report["warnings"] == [
        "the sessions of locked were not read: its database is locked",
        "claude-code:bad was not read: ZeroDivisionError: division by zero",
    ]
    assert output(app) == 11


def test_a_newer_or_damaged_index_is_refused_and_left_alone(threadle_app):
    Transcript("one").user("hi").answer("a", 1)
    usage(threadle_app)
    path = threadle_app.plugin_folder("sessions") / "index.db"
    sound = path.read_bytes()
    db = sqlite3.connect(path)
    db.execute("PRAGMA user_version = 99")
    db.close()
    with pytest.raises(ThreadleError, match="newer threadle"):
        usage(threadle_app)
    for content in (b"", b"nonsense" * 1000, sound[:4096] + b"\xff" * (len(sound) - 4096)):
        path.write_bytes(content)
        with pytest.raises(ThreadleError, match=r"index\.db.*Move it aside"):
            usage(threadle_app)
        assert path.read_bytes() == content
    path.rename(path.with_name("aside"))
    assert output(threadle_app) == 1


def test_first_scans_at_once_and_cut_short(cli, threadle_home):
    big_store(16)
    for number in (signal.SIGINT, signal.SIGKILL):
        lock = threadle_home / "plugins/sessions/locks/index"
        scan = cli.start("usage", start_new_session=True)
        wait_for(lock.exists)
        time.sleep(0.15)
        # A terminal's Ctrl-C goes to the workers too; after a kill they must end by themselves.
        (os.killpg if number == signal.SIGINT else os.kill)(scan.pid, number)
        assert "Traceback" not in scan.communicate(timeout=60)[1]
        lock.rmdir()
    together = [cli.start("usage", "--json") for _ in range(3)]
    reports = [json.loads(process.communicate(timeout=60)[0]) for process in together]
    assert [(r["totals"]["outputTokens"], r["warnings"]) for r in reports] == [(16 * 7, [])] * 3


def test_a_lasting_flaw_stays_named_without_reading_it_all_again(threadle_app, monkeypatch):
    transcript = Transcript("one").answer("a", 1).append(b'{"type": "novel"}\n')
    (flaw,) = usage(threadle_app)["warnings"]
    scans, scan = [], ClaudeReader.scan
    monkeypatch.setattr(ClaudeReader, "scan", lambda *a: scans.append(scan(*a)) or scans[-1])
    transcript.answer("b", 20)
    report = usage(threadle_app)
    assert (report["totals"]["outputTokens"], report["warnings"]) == (21, [flaw])
    assert [[charge.id for charge in each.charges] for each in scans] == [["b"]]
    transcript.append(b'{"type": "sum')
    assert usage(threadle_app)["warnings"] != [flaw]
    transcript.append(b'mary"}\n')
    assert usage(threadle_app)["warnings"] == [flaw]
