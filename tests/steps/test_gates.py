import pytest

from threadle import Answer, Refused

SIZES = "size: {ask: Which size?, choices: [Small, Large, '1'], default: Small}"


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Answer(True, "Large"), "Large"),
        (Answer(True, " large "), "Large"),
        (Answer(True, "2"), "Large"),
        (Answer(True, "1"), "1"),
        (Answer(True, pick=1), "Large"),
        (Answer(True), "Small"),
    ],
)
def test_a_choice(run, steps, user, answer, expected):
    user.answers = [answer]
    assert list(run(steps(SIZES), on_gate=user).outputs.values()) == [expected]
    [gate] = user
    assert (gate.asks, gate.text, gate.choices) == (True, "Which size?", ["Small", "Large", "1"])


def test_the_question_and_the_choices_may_come_from_a_step(run, steps, user, scripted):
    scripted.script = lambda request, emit: '{"q": "Which?", "options": ["x", "y"]}'
    user.answers = [Answer(True, "y")]
    path = steps(
        """
        a: {agent: Ask, returns: {q: text, options: [text]}}
        b: {ask: "{{ a.q }}", choices: "{{ a.options }}"}
        """
    )
    assert list(run(path, on_gate=user).outputs.values()) == ["y"]
    assert (user[0].text, user[0].choices) == ("Which?", ["x", "y"])


def test_approve_all_takes_the_default_and_makes_none_up(run, steps):
    assert list(run(steps(SIZES), approve_all=True).outputs.values()) == ["Small"]
    assert "give it a default" in run(steps("a: {ask: Why?}"), approve_all=True).error
    assert run(steps("a: {ask: Why?}"), approve_all=True, dry_run=True).error is None


def test_a_refused_question_fails_the_run(run, steps, user):
    user.answers = [Answer(False)]
    assert run(steps(SIZES), on_gate=user).error == 'node "size": its question was not answered'


@pytest.mark.parametrize(
    ("step", "why"),
    [
        ("{ask: ''}", "it is empty"),
        ("{ask: Why?, choices: a}", "must be a list"),
        ("{ask: Why?, choices: [a], default: b}", "none of the choices"),
    ],
)
def test_refused(run, steps, step, why):
    with pytest.raises(Refused, match=why):
        run(steps(f"a: {step}"), approve_all=True)


def test_a_question_is_answered_by_the_command_and_never_asked_twice(cli, steps):
    path = steps("a: {ask: Which?, choices: [x, y]}\nb: {ask: 'Why {{ a }}?'}")
    job = cli("run", path, "--approve-all", "--json").json["jobId"]
    assert "needs one of: x, y" in cli("approve", job, "--text", "z").err
    assert "✓ answered a" in cli("approve", job, "--text", "y").out
    assert cli("resume", job).code == 1
    assert "needs an answer" in cli("approve", job).err
    cli("approve", job, "--text", "Because")
    assert list(cli("resume", job, "--json").json["outputs"].values()) == ["Because"]


def test_a_gate_shows_the_answer_the_diff_and_the_test(run, steps, repo, user):
    path = steps(
        """
        fix: {agent: echo new > a.txt; echo I fixed it, access: edit, isolation: worktree}
        test: {run: grep new a.txt}
        review: {approve: "Keep {{ test }}?"}
        """
    )
    user.answers = [Answer(True, "Edited")]
    assert list(run(path, on_gate=user).outputs.values()) == ["Edited"]
    [gate] = user
    assert (gate.question, gate.text, gate.takes_comment) == ("Keep new?", "I fixed it", False)
    assert ["+new" in each["text"] for each in gate.evidence if each["kind"] == "diff"] == [True]
    assert gate.evidence[-1]["title"] == "`grep new a.txt` passed"


def test_a_gate_with_nothing_above_it_still_asks(run, steps, user, scripted):
    user.answers = [Answer(False, "Not now")]
    result = run(steps("ok: {approve: Begin?}\nwork: {agent: Go}"), on_gate=user)
    assert (result.error, scripted.requests) == (
        'node "ok": rejected at approval gate: Not now',
        [],
    )


def test_in_a_loop_a_comment_is_feedback_and_a_plain_refusal_ends_the_run(
    run, steps, user, scripted
):
    path = steps(
        """
        rounds:
          repeat: 5
          steps:
            draft: {agent: "Write. {{ feedback }}"}
            ok: {approve: Good?}
        """
    )
    user.answers = [Answer(False, "Shorter"), Answer(False)]
    assert "rejected at approval gate" in run(path, on_gate=user).error
    assert scripted.prompts == ["Write. ", "Write. Shorter"]
