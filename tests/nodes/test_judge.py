import pytest

PORTS = ("pass", "fail", "unsure")


def matcher(port, kind, pattern, **more):
    return {"id": port, "port": port, "kind": kind, "pattern": pattern, **more}


DEFAULTS = [
    matcher("pass", "regex", r"\b(pass|ok|success|yes)\b"),
    matcher("fail", "regex", r"\b(fail|error|no)\b"),
]


def judging(flow, text, matchers, **data):
    flow.prompt("p", text).add("j", "judge", "p", matchers=matchers, **data).output("main", "j")
    for port in PORTS:
        flow.output(port, f"j:{port}")
    return flow


@pytest.mark.parametrize(
    ("text", "matchers", "port", "reason"),
    [
        ("no, it is OK", DEFAULTS, "pass", r"/\b(pass|ok|success|yes)\b/ → pass"),
        ("token error", DEFAULTS, "fail", r"/\b(fail|error|no)\b/ → fail"),
        ("nothing", DEFAULTS, "unsure", "no matcher hit → unsure"),
        ("a\nBAD\nb", [matcher("fail", "regex", "^bad$")], "fail", "/^bad$/ → fail"),
        ("A.B", [matcher("pass", "contains", "a.b")], "pass", 'contains "a.b" → pass'),
        ("axb", [matcher("pass", "contains", "a.b")], "unsure", "no matcher hit → unsure"),
        ("A", [matcher("pass", "contains", "a", caseSensitive=True)], "unsure", ""),
        ("A", [matcher("pass", "regex", "a", caseSensitive=True)], "unsure", ""),
        ("a b", [matcher("pass", "regex", ""), matcher("pass", "contains", " ")], "unsure", ""),
    ],
)
def test_the_first_hit_wins_and_other_arms_starve(run, flow, heard, text, matchers, port, reason):
    result = run(judging(flow, text, matchers), on_event=heard)
    assert result.outputs == {"main": text, port: text}
    assert {result.nodes[other].reason for other in PORTS if other != port} == {"starved"}
    assert any(line.startswith(f"? judge → {port} — {reason}") for line in heard.lines)


def test_an_invalid_pattern_is_passed_over_with_a_warning(run, flow, heard):
    judging(flow, "no (", [matcher("pass", "regex", "("), *DEFAULTS])
    assert "fail" in run(flow, on_event=heard).outputs
    assert heard.lines[0].startswith('⚠ node "j": the pattern /(/ is passed over')


def test_an_untaken_arm_runs_no_tripwire_and_hides_no_input(run, flow):
    judging(flow, "ok", DEFAULTS).add("t", "tripwire", "j:fail", mode="content", action="abort")
    result = run(flow.output("either", "j:fail", "j:pass"))
    assert (result.status, result.outputs["either"]) == ("done", "ok")


def test_unmatched_can_park(run, flow):
    judging(flow, "hm", DEFAULTS, unmatched="park")
    assert "? judge parked: " in run(flow).error
    assert run(flow, approve_all=True).outputs == {"main": "hm", "unsure": "hm"}


def test_the_session_passes(run, flow):
    flow.prompt("p", "ok").agent("a", "p").add("j", "judge", "a", matchers=DEFAULTS)
    flow.add("t", "tripwire", "j:pass", mode="content", action="abort")
    assert run(flow).nodes["t"].value.session.id == "session-1"
