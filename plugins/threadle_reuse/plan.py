from typing import Any

import trio

from threadle import JSON, Command, RunOption, RunOptions, Spend, argument, flag, value
from threadle.cli.run_flags import CHOICE_FLAGS, PLACE_FLAGS, option_fields
from threadle.sdk.forecast import forecast


class Plan(Command):
    words = (
        argument("target", "A recipe, a template, a graph file or a saved graph's id."),
        *CHOICE_FLAGS,
        *PLACE_FLAGS,
        flag("reuse", "Has no effect: the plan is always that of a run with --reuse."),
        flag("approve-all", "Has no effect: gates are taken to pass unedited."),
        JSON,
    )
    details = "Only nodes that cost something are listed. Nothing is run, spent or stored."

    def all_words(self) -> list[Any]:
        settled = (option for option in self.app.registry.all(RunOption).values() if option.settle)
        return [*super().all_words(), *(value(each.id, each.description) for each in settled)]

    def handle(self) -> None:
        fields = option_fields(self)
        fields["extra"]["reuse"] = True
        options = RunOptions(**fields)
        entries = trio.run(forecast, self.app, self.argument("target"), options)
        due = [entry for entry in entries if entry.action in ("run", "maybe")]
        total = Spend()
        for entry in due:
            total = total.plus(entry.last_spend or Spend())
        if self.option("json"):
            nodes = {
                node: {"action": action, "why": why, "lastUsd": last and last.usd}
                for node, _, action, why, last in entries
            }
            self.out.json({"nodes": nodes, "lastUsd": total.usd})
            return
        rows = [
            [action, node, title, last and last.dollars, why]
            for node, title, action, why, last in entries
        ]
        self.out.table(
            ["action", "node", "name", "last cost", "why"], rows, "nodes that cost anything"
        )
        new = sum(entry.last_spend is None for entry in due)
        cost = f"; last time they cost {total.dollars}" if total.calls else ""
        unknown = f" ({new} with no earlier cost)" if new and total.calls else ""
        self.out.line(
            f"· with --reuse, up to {len(due)} of {len(entries)} would run{cost}{unknown}"
        )
