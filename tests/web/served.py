"""A real server process, and a client that holds every reply to the OpenAPI document."""

import contextlib
import json
import re
import signal

import httpx
import jsonschema

from tests.graphs import wait_for


class Server:
    def __init__(self, cli, home, *args):
        self.process = cli.start(*args)
        first = self.process.stdout.readline()
        assert first.startswith("threadle listening on "), self.process.communicate()
        self.url = first.split()[-1]
        self.port = int(self.url.rpartition(":")[2])
        self.token = (home / "token").read_text()
        self.http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {self.token}"},
            trust_env=False,
            verify=False,
            timeout=60,
        )
        self.openapi = self.http.get("/api/openapi.json").json()

    def __call__(self, route, body=None, expect=None, **query):
        method, path = route.split()
        content = None if body is None else json.dumps(body)
        response = self.http.request(method, f"/api/{path}", content=content, params=query)
        assert response.status_code == expect if expect else response.is_success, response.text
        responses = self._operation(method, f"/api/{path}")["responses"]
        described = responses[str(response.status_code) if response.is_success else "default"]
        schema = described["content"]["application/json"]["schema"]
        document = {**schema, "components": self.openapi["components"]}
        jsonschema.Draft202012Validator(document).validate(response.json())
        return response.json()

    def start(self, flow, **body):
        file = {"path": str(flow.save()), "graph": flow.document}
        return self("POST run/workflow", {"file": file, **body})["jobId"]

    def when(self, job_id, status, **wanted):
        def reached():
            job = self(f"GET jobs/{job_id}")
            return job if job.items() >= {"status": status, **wanted}.items() else None

        return wait_for(reached)

    def gate(self, job_id):
        return wait_for(lambda: self(f"GET jobs/{job_id}")["gates"])[0]

    def answer(self, job_id, approved=True, **body):
        key = self.gate(job_id)["key"]
        return self(f"POST jobs/{job_id}/gates/{key}", {"approved": approved, **body})

    def outputs(self, job_id):
        self.when(job_id, "done", live=False)
        return self(f"GET jobs/{job_id}/result")["outputs"]

    @contextlib.contextmanager
    def listening(self, headers=None, **query):
        with self.http.stream("GET", "/api/events", params=query, headers=headers) as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            listener = Listener(response.iter_lines())
            listener.until("sync")
            yield listener

    def stop(self, number=signal.SIGTERM):
        """Returns all that it has printed."""
        self.process.send_signal(number)
        out, err = self.process.communicate(timeout=60)
        self.http.close()
        assert self.process.returncode == (-number if number == signal.SIGKILL else 0), err
        assert "Traceback" not in err, err
        return out + err

    def _operation(self, method, path):
        for template in sorted(self.openapi["paths"], key=lambda each: each.count("{")):
            operation = self.openapi["paths"][template].get(method.lower())
            if operation and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path):
                return operation
        raise AssertionError(f"{method} {path} is not in the OpenAPI document")


class Listener:
    def __init__(self, lines):
        self._lines = lines

    def until(self, kind, **wanted):
        """The events up to and with the first such, each with its `id`."""
        events, event_id = [], None
        for line in self._lines:
            if line.startswith("id: "):
                event_id = int(line[4:])
            elif line.startswith("data: "):
                events.append({**json.loads(line[6:]), "id": event_id})
                event_id = None
                if events[-1].items() >= {"type": kind, **wanted}.items():
                    return events
        raise AssertionError(f"the stream ended before {kind}")
