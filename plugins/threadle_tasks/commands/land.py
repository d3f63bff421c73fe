from cleo.io.inputs.argument import Argument

from threadle import JSON, Command, value
from threadle.cli.command import DIRECTORY
from threadle_tasks.commands.showing import BriefViews, as_json, show_landing, task_named
from threadle_tasks.landing import Lander, Landing

_JOBS = "Tasks, by their jobs' ids or their branches. `threadle review --list` shows them."


class Land(Command):
    words = (
        Argument("jobs", required=True, is_list=True, description=_JOBS),
        value("test", "CMD: the only test command, in place of the tasks' and the project's."),
        value("into", "BRANCH: land on this branch, in place of each task's base."),
        DIRECTORY,
        JSON,
    )
    details = "It exits 1 if a task was left out. It never pushes."

    def handle(self) -> int:
        tasks = {(task := task_named(self, name)).key: task for name in self.argument("jobs")}
        log = self.err if self.option("json") else self.out
        views = BriefViews(log)
        lander = Lander(self.app, views.new, self.option("test"), self.option("into"))
        landings: list[Landing] = []

        async def land_all() -> None:
            for task in tasks.values():
                if not views.signal:
                    landings.append(await lander.land(task))
                    show_landing(log, landings[-1])

        views.run(land_all)
        if self.option("json"):
            self.out.json({"tasks": [as_json(each) for each in landings]})
        if views.signal:
            return 128 + views.signal
        return int(any(each.status != "landed" for each in landings))
