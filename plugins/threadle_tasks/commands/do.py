from __future__ import annotations

from pathlib import Path
from typing import Any

import trio

from threadle import RunOptions, RunResult, UsageError, argument, flag, value
from threadle.actions.resuming import resume_job
from threadle.cli import run_flags
from threadle.cli.command import DIRECTORY, PORT
from threadle.cli.foreground import ForegroundCommand
from threadle.engine.budget import Limits
from threadle.sdk.patches import BASE_OPTION
from threadle.structuring import json_keys
from threadle_tasks import reviewing
from threadle_tasks.backlog import Backlog, Outcome
from threadle_tasks.commands.showing import BriefViews, facts_of, show_table, task_named
from threadle_tasks.naming import title_of
from threadle_tasks.reviewing import TaskSummary
from threadle_tasks.starting import Choices, Starter, Wanted, follow_up, forges_of, is_rehearsal
from threadle_tasks.store import key_of

_TASK = "What to do, in your own words. With --continue: what else."
_LISTS = ("from", "issue", "issues")
_USUAL_PARALLEL = 4
_MOST_PARALLEL = 64
_Fields = dict[str, Any]


class Do(ForegroundCommand):
    words = (
        argument("task", _TASK, optional=True),
        value("test", "CMD: the bash command that must pass (default: the project's)."),
        value("branch", "NAME: the branch for the result (default: threadle/ and the title)."),
        flag("pr", "Push the branch, and open a draft pull request."),
        value("continue", "JOB: add to that task's branch, in its conversation."),
        value("from", "FILE: do its lines, or its list's unticked items; - is stdin."),
        value("issue", "N: do this issue.", repeats=True),
        value("issues", "LABEL: do the open issues that have this label."),
        value("parallel", f"N: how many tasks of a list run at once (default: {_USUAL_PARALLEL})."),
        *run_flags.CHOICE_FLAGS,
        DIRECTORY,
        *run_flags.LIMIT_FLAGS,
        flag("detach", "Hand the task to the running server, and exit."),
        PORT,
    )
    details = """\
threadle do "Make natural_list accept generators" --test "pytest -x"
threadle do --continue last "Add a line to the changelog"
threadle do --from TODO.md --max-spend 20"""

    def handle(self) -> int:
        self._log = self.err if self.option("json") else self.out
        fields = run_flags.option_fields(self)
        fields.pop("from_nodes", None)
        base = fields["extra"].pop(BASE_OPTION, None)
        choices = Choices(self.option("test"), base, self.option("branch"), self.option("pr"))
        given = [
            f"--{name}" for name in ("continue", *_LISTS) if self.option(name) not in (None, [])
        ]
        if given[1:]:
            raise UsageError(f"{given[0]} cannot go with {given[1]}: give one of them")
        if given == ["--continue"]:
            return self._continue(choices, fields)
        if given:
            return self._do_list(given[0], choices, fields)
        return self._do_one(choices, fields)

    def _do_one(self, choices: Choices, fields: _Fields) -> int:
        wanted = Wanted.of(self.subject("task", _TASK), title=fields.get("label"))
        if self.option("detach"):
            more = {"task": wanted.text, "directory": self.directory, **choices._asdict()}
            reply = self._ask_server("POST /api/tasks", "NewTask", fields | more)
            self.warn(reply["notices"])
            return self._detached(reply["task"])
        starter = self._starter(choices, fields | {"lifts_ceiling": "max_spend" in fields})
        self._text = wanted.text
        return self.drive(lambda view: starter.run(wanted, view))

    def _continue(self, choices: Choices, fields: _Fields) -> int:
        if choices.base or choices.branch:
            raise UsageError("a task keeps its base and its branch: leave out --base and --branch")
        task, comment = task_named(self, self.option("continue")), self.argument("task") or ""
        fields.pop("directory", None)
        if self.option("detach"):
            more = {"comment": comment, "test": choices.test, "pr": choices.pr}
            route = f"POST /api/tasks/{task.job_id}/comment"
            return self._detached(self._ask_server(route, "Comment", fields | more))
        changes = trio.run(follow_up, self.app, task, comment, choices, fields)
        self._text = task.text
        return self.drive(lambda view: resume_job(self.app, task.job_id, changes, view))

    def conclude(self, result: RunResult) -> tuple[dict[str, Any], list[str]]:
        if result.rehearsal:
            return {"tasks": [_row(self._text, None, result.status)]}, []
        task = trio.run(reviewing.summary_of, self.app, result.job_id)
        lines = [f"{task.title}: {facts_of(task)}"]
        if task.status == "done":
            lines.append(f"· next: threadle review, or threadle land {task.job_id}")
        elif task.status == "failed":
            lines.append(f'· to tell the agent more: threadle do --continue {task.job_id} "…"')
        return {"tasks": [_row(self._text, task, task.status)]}, lines

    def _do_list(self, source: str, choices: Choices, fields: _Fields) -> int:
        singular = {"TASK": self.argument("task"), "--label": fields.get("label")}
        singular |= {f"--{name}": self.option(name) for name in ("detach", "print")}
        for name in (name for name, given in singular.items() if given not in (None, False)):
            raise UsageError(f"{name} is for a single task, and cannot go with {source}")
        parallel = self._parallel()
        limits = Limits(*(fields.pop(k, None) for k in ("max_spend", "max_tokens", "max_calls")))
        starter = self._starter(choices, fields)
        if path := self.option("from"):
            from threadle_tasks.lists import read_tasks

            texts, name = read_tasks(path), str(Path(path).expanduser().resolve())
            tasks = [Wanted.of(text, key_of(self.directory, text.split())) for text in texts]
        else:
            starter.require_sandbox()
            name = self.option("issues") or " ".join(self.option("issue"))
            tasks = trio.run(self._issues, is_rehearsal(self.app, starter.options))
        if choices.branch and tasks[1:]:
            raise UsageError("--branch is for a single task: each of a list gets its own")
        views = BriefViews(self._log, waits_at_gates=self.option("ask"))
        backlog = Backlog(starter, fields, lambda wanted: views.new(wanted.title))
        key = key_of(self.directory, source, name)
        outcomes = views.run(lambda: backlog.run(key, tasks, limits, parallel), backlog.stop)
        self._show_outcomes(outcomes)
        if views.signal:
            return 128 + views.signal
        return int(any(each.status not in ("done", "landed", "dropped") for each in outcomes))

    async def _issues(self, is_dry: bool) -> list[Wanted]:
        forges, directory = forges_of(self.app), self.directory
        if label := self.option("issues"):
            labelled, refused = await forges.labelled(self.app, directory, label)
            self.warn([f"issue {number} is left out: {why}" for number, why in refused.items()])
            issues = []
            for issue in labelled:
                if is_dry or await forges.claim(self.app, directory, issue, "do"):
                    issues.append(issue)
                else:
                    self.warn([f"issue {issue.number} is left out: another runner has claimed it"])
        else:
            numbers = dict.fromkeys(_number("issue", n.lstrip("#")) for n in self.option("issue"))
            issues = [await forges.issue(directory, number) for number in numbers]
        return [
            Wanted(key_of(directory, each.url), each.text, title_of(each.title), each.number)
            for each in issues
        ]

    def _show_outcomes(self, outcomes: list[Outcome]) -> None:
        for each in outcomes:
            if why := each.problem or (each.summary and each.summary.error):
                self._log.line(f"✗ {each.wanted.title}: {why}", "red")
        tasks = [each.summary for each in outcomes if each.summary]
        show_table(self._log, tasks)
        done = sum(each.status in ("done", "landed") for each in outcomes)
        cost = sum(task.usd for task in tasks)
        self._log.line(
            f"{done} of {len(outcomes)} done, for ${cost:.2f}. Next: threadle review", "bold"
        )
        if self.option("json"):
            self.out.json({"tasks": [_row(o.wanted.text, o.summary, o.status) for o in outcomes]})

    def _starter(self, choices: Choices, fields: _Fields) -> Starter:
        options = RunOptions(**fields)._replace(directory=self.directory)
        starter = trio.run(Starter.open, self.app, choices, options)
        self.warn(trio.run(starter.notices))
        return starter

    def _parallel(self) -> int:
        given = _number("parallel", self.option("parallel") or str(_USUAL_PARALLEL))
        if given > _MOST_PARALLEL:
            raise UsageError(f"--parallel is at most {_MOST_PARALLEL}")
        return given

    def _ask_server(self, route: str, body: str, fields: _Fields) -> Any:
        from threadle_tasks import routes

        keys = json_keys(getattr(routes, body)) | {"directory": "projectDir"}
        given = {name: each for name, each in fields.items() if each not in (None, {})}
        for name in given.keys() - keys.keys():
            raise UsageError(f"--detach takes no flag that sets {name}. Run the task without it.")
        return self.server().call(route, {keys[name]: each for name, each in given.items()})

    def _detached(self, task: dict[str, Any]) -> int:
        self._log.line(f'≫ detached "{task["title"]}"', "bold")
        self._log.line(f"· follow it: threadle attach {task['jobId']}")
        if self.option("json"):
            keys = ("task", "jobId", "status", "branch", "pr")
            self.out.json({"tasks": [{key: task[key] for key in keys}]})
        return 0


def _row(text: str, task: TaskSummary | None, status: str) -> dict[str, Any]:
    job_id, branch, pr = (task.job_id, task.branch, task.pr) if task else (None, None, None)
    return {"task": text, "jobId": job_id, "status": status, "branch": branch, "pr": pr}


def _number(name: str, text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10 and int(text)):
        raise UsageError(f'--{name} must be a whole number above 0, not "{text[:80]}"')
    return int(text)
