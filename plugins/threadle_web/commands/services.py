import contextlib

from threadle import JSON, Command, NotFound
from threadle.cli.command import PORT
from threadle.sdk.inventory import PROVIDER_COLUMNS, server_inventory


class Services(Command):
    words = (PORT, JSON)

    def handle(self) -> None:
        server = self.server()
        health = server.call("GET /api/health")
        providers = server_inventory(server, "providers", health["projectDir"], None)
        custom = None
        with contextlib.suppress(NotFound):
            custom = len(server.call("GET /api/custom-nodes"))
        if self.option("json"):
            self.out.json({**health, "customNodes": custom, "providers": providers.rows})
            return
        row = {
            "ok": "yes" if health["ok"] else "no",
            "stale": "yes" if health["serverStale"] else "no",
            "pid": health["pid"],
            "uptime": f"{health['uptime']:.0f}s",
            "rss": f"{health['mem'] >> 20} MiB",
            "cpu": f"{health['cpuSeconds']:.1f}s",
            **{"jobs": health["jobs"], "custom": custom, "project": health["projectDir"]},
        }
        self.out.table(list(row), [list(row.values())], "server")
        self.out.line(f"\nthreadle {health['version']} at {server.url} · {health['host']}\n")
        self.show(providers.rows, PROVIDER_COLUMNS, "providers")
        crashed = [
            f'watcher "{each["id"]}" has crashed {each["crashes"]} time(s): {each["error"]}'
            for each in health["watchers"]
            if each["crashes"]
        ]
        self.warn([*health["problems"], *crashed, *providers.problems])
