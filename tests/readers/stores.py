"""Writes stores as each agent does, in the scratch home."""

import contextlib
import hashlib
import itertools
import json
import sqlite3
from datetime import UTC, datetime
from pathlib import Path

from tests.readers.reading import read
from threadle_acp.copilot.reader import CopilotReader
from threadle_acp.gemini.reader import GeminiReader
from threadle_claude.reader import ClaudeReader
from threadle_codex.reader import CodexReader
from threadle_cursor.reader import CursorReader
from threadle_opencode.reader import OpencodeReader

START = 1_750_000_000_000


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        for record in records:
            file.write(record if isinstance(record, bytes) else line(record))


def line(record):
    return json.dumps(record).encode() + b"\n"


class Store:
    def __init__(self):
        self.clock = itertools.count(START, 1000)
        self.serials = itertools.count(1)

    def iso(self):
        return datetime.fromtimestamp(next(self.clock) / 1000, UTC).isoformat()

    def read_whole(self):
        return read(self.reader, self.session)


class Claude(Store):
    def __init__(self, session="s1"):
        super().__init__()
        self.session, self.reader = session, ClaudeReader()
        self.path = Path.home() / f".claude/projects/-work/{session}.jsonl"

    def row(self, kind, message, **more):
        head = {"type": kind, "cwd": "/work", "sessionId": self.session, "timestamp": self.iso()}
        return {**head, "uuid": f"u{next(self.serials)}", "message": message, **more}

    def user(self, content, **more):
        return self.row("user", {"role": "user", "content": content}, **more)

    def assistant(self, content, id=None, output=20, model="claude-x", **usage):
        usage = {"input_tokens": 100, "output_tokens": output, **usage}
        content = [{"type": "text", "text": content}] if isinstance(content, str) else content
        message = {"id": id or f"msg_{next(self.serials)}", "model": model, "usage": usage}
        return self.row("assistant", {**message, "content": content})

    def turn(self, text):
        call, response = f"call_{next(self.serials)}", f"msg_{next(self.serials)}"
        use = {"type": "tool_use", "id": call, "name": "Read", "input": {"file_path": "/work/a"}}
        append(
            self.path,
            self.user(text),
            {"type": "attachment", "attachment": {"type": "date"}},
            self.assistant([{"type": "thinking", "thinking": "hm"}], response, output=4),
            self.assistant([use], response),
            self.user([{"type": "tool_result", "tool_use_id": call, "content": "content"}]),
            self.assistant(f"re: {text}"),
        )


class Codex(Store):
    def __init__(self, number=1, records=True, ordinal=0, copied=b"", **meta):
        super().__init__()
        self.number, self.records = number, records
        self.session, self.reader = self.uuid(), CodexReader()
        name = f"rollout-2025-06-15T12-00-00-{self.session}.jsonl"
        self.path = Path.home() / ".codex/sessions/2025/06/15" / name
        self.ordinal, self.responses = ordinal, 0
        self.add("session_meta", id=self.session, cwd="/work", **meta)
        append(self.path, copied)

    def uuid(self):
        return f"{self.number:08x}-{next(self.serials):04x}-7000-8000-000000000000"

    def add(self, kind, **payload):
        record = {"timestamp": self.iso(), "ordinal": self.ordinal, "type": kind}
        append(self.path, {**record, "payload": payload})
        self.ordinal += 1

    def message(self, role, text, **more):
        self.add("response_item", type="message", role=role, content=[{"text": text}], **more)

    def count(self):
        def used(times):
            counts = {"input_tokens": 140, "cached_input_tokens": 40, "output_tokens": 20}
            return {name: count * times for name, count in counts.items()}

        info = {"total_token_usage": used(self.responses), "last_token_usage": used(1)}
        self.add("event_msg", type="token_count", info=info if self.responses else None)

    def respond(self):
        self.responses += 1
        if self.records:
            usage = {"input_tokens": 140, "cached_input_tokens": 40, "output_tokens": 20}
            self.add(
                "token_usage_record", thread_id=self.session, response_id=self.uuid(), usage=usage
            )
        self.count()

    def turn(self, text, dated=True):
        self.add("event_msg", type="task_started", **({"turn_id": self.uuid()} if dated else {}))
        self.message("developer", "rules")
        self.message("user", "<environment_context>here</environment_context>")
        self.add("turn_context", model="gpt-x", cwd="/work")
        self.message("user", text)
        self.count()
        call = {"call_id": self.uuid()}
        self.add("response_item", type="reasoning", summary=[{"text": "hm"}])
        self.add("response_item", type="function_call", name="shell", arguments="{}", **call)
        self.respond()
        step = {"type": "CommandExecution", "status": "completed", "cwd": "file:///work"}
        read = [{"type": "read", "path": "a"}]
        self.add("event_msg", type="item_completed", item={**step, "parsed_cmd": read})
        self.add("response_item", type="function_call_output", output="content", **call)
        self.message("assistant", f"re: {text}")
        self.respond()
        self.add("event_msg", type="task_complete")


class Database(Store):
    def sql(self, statement, *values):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(self.path, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = OFF")
            return database.execute(statement, values).fetchall()


class Opencode(Database):
    def __init__(self, session="ses_1", title="New session - 2025-06-15", created=START):
        super().__init__()
        self.session, self.reader = session, OpencodeReader()
        self.path = Path.home() / ".local/share/opencode/opencode.db"
        for table, columns in {
            "session": "parent_id, directory, title",
            "message": "session_id TEXT, data TEXT",
            "part": "message_id TEXT, data TEXT",
        }.items():
            times = "time_created INTEGER, time_updated INTEGER"
            self.sql(
                f"CREATE TABLE IF NOT EXISTS {table} (id TEXT PRIMARY KEY, {times}, {columns})"
            )
        self.put("session", session, created, created, None, "/work", title)

    def put(self, table, *values):
        values = [json.dumps(value) if isinstance(value, dict) else value for value in values]
        self.sql(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", *values)

    def add(self, table, owner, data):
        name, now = f"{self.session}_{next(self.serials):05}", next(self.clock)
        self.put(table, name, now, now, owner, data)
        return name

    def update(self, table, name, data):
        statement = f"UPDATE {table} SET data = ?, time_updated = ? WHERE id = ?"
        self.sql(statement, json.dumps(data), next(self.clock), name)

    def response(self, done):
        tokens = {"input": 100, "output": 15, "reasoning": 5, "cache": {"read": 40, "write": 10}}
        ending = {"time": {"completed": START}, "tokens": tokens, "cost": 0.5} if done else {}
        return {"role": "assistant", "modelID": "claude-x", "agent": "build", **ending}

    def steps(self, text):
        """Yields after each write."""
        yield (prompt := self.add("message", self.session, {"role": "user"}))
        yield self.add("part", prompt, {"type": "text", "text": text})
        yield (first := self.add("message", self.session, self.response(done=False)))
        yield self.add("part", first, {"type": "step-start"})
        yield self.add("part", first, {"type": "reasoning", "text": "hm"})
        tool = {"type": "tool", "tool": "read"}
        yield (call := self.add("part", first, {**tool, "state": {"status": "pending"}}))
        state = {"status": "running", "input": {"filePath": "/work/a"}}
        yield self.update("part", call, {**tool, "state": state})
        state |= {"status": "completed", "output": "content"}
        yield self.update("part", call, {**tool, "state": state})
        yield self.update("message", first, self.response(done=True))
        yield (second := self.add("message", self.session, self.response(done=False)))
        yield (answer := self.add("part", second, {"type": "text", "text": ""}))
        yield self.update("part", answer, {"type": "text", "text": f"re: {text}"})
        yield self.update("message", second, self.response(done=True))
        yield self.update("message", prompt, {"role": "user", "summary": {"diffs": []}})

    def turn(self, text):
        list(self.steps(text))


class CursorTranscript(Store):
    def __init__(self, session="c1", slug="work"):
        super().__init__()
        self.session, self.reader = session, CursorReader()
        folder = Path.home() / ".cursor/projects" / slug / "agent-transcripts" / session
        self.path = folder / f"{session}.jsonl"

    def add(self, role, *content):
        append(self.path, {"role": role, "message": {"content": content}})

    def turn(self, text):
        self.add("user", {"type": "text", "text": f"<user_query>\n{text}\n</user_query>"})
        self.add("assistant", {"type": "tool_use", "name": "Read", "input": {"path": "/work/a"}})
        self.add("assistant", {"type": "text", "text": f"re: {text}\n\n[REDACTED]"})
        append(self.path, {"type": "turn_ended", "status": "success"})


class CursorChat(Database):
    KEY = "the-encryption-key"

    def __init__(self, session="c1"):
        super().__init__()
        self.session, self.reader = session, CursorReader()
        self.path = Path.home() / f".cursor/chats/0123/{session}/store.db"
        self.ids = []
        self.sql("CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT)")
        self.sql("CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB)")
        self.path.with_name("meta.json").write_text('{"cwd": "/work", "createdAtMs": 5}')
        self.add("system", "You are an agent.")
        self.add("user", "<user_info>Linux</user_info>")

    def blob(self, data):
        name = hashlib.sha256(data).digest()
        self.sql("INSERT OR IGNORE INTO blobs VALUES (?, ?)", name.hex(), data)
        return name

    def add(self, role, content):
        self.ids.append(self.blob(json.dumps({"role": role, "content": content}).encode()))
        other_fields = b"\x50\x96\x01" + b"\x42\x20" + bytes(32)
        root = self.blob(b"".join(b"\x0a\x20" + name for name in self.ids) + other_fields)
        header = {"latestRootBlobId": root.hex(), "name": "New Agent", "lastUsedModel": "auto"}
        header["blobEncryptionKey"] = self.KEY
        self.sql("REPLACE INTO meta VALUES ('0', ?)", json.dumps(header).encode().hex())

    def steps(self, text):
        yield self.add("user", [{"type": "text", "text": f"<user_query>{text}</user_query>"}])
        call = {"type": "tool-call", "toolName": "Read", "args": {"path": "/work/a"}}
        yield self.add("assistant", [{"type": "reasoning", "text": "hm"}, call])
        yield self.add("tool", [{"type": "tool-result", "toolName": "Read", "result": "content"}])
        yield self.add("assistant", f"re: {text}")

    def turn(self, text):
        list(self.steps(text))


class Gemini(Store):
    def __init__(self, session="0123abcd-1"):
        super().__init__()
        self.session, self.reader = session, GeminiReader()
        project = Path.home() / ".gemini/tmp/work"
        self.path = project / f"chats/session-2025-06-15T12-00-{session[:8]}.jsonl"
        append(project / ".project_root", b"/work")
        context = self.row("user", [{"text": "<session_context>It is Sunday."}])
        append(self.path, {"sessionId": session, "startTime": self.iso(), "kind": "main"}, context)

    def row(self, kind, content, **more):
        head = {"id": f"m{next(self.serials)}", "timestamp": self.iso()}
        return {**head, "type": kind, "content": content, **more}

    def turn(self, text):
        used = {"tokens": {"input": 100, "output": 15, "thoughts": 5}, "model": "gemini-x"}
        call = {"id": f"c{next(self.serials)}", "name": "read_file", "args": {"file_path": "a"}}
        result = [{"functionResponse": {"id": call["id"], "response": {"output": "content"}}}]
        asked = self.row("user", [{"text": text}])
        first = self.row("gemini", "", thoughts=[{"subject": "hm"}], **used)
        append(
            self.path,
            *(asked, {"$set": {"lastUpdated": self.iso()}}),
            *(first | {"toolCalls": calls} for calls in ([], [call], [call | {"result": result}])),
            *(self.row("user", result), self.row("gemini", f"re: {text}", **used)),
        )


class Copilot(Store):
    def __init__(self, session="s1"):
        super().__init__()
        self.session, self.reader = session, CopilotReader()
        self.path = Path.home() / f".copilot/session-state/{session}/events.jsonl"
        self.add("session.start", context={"cwd": "/work"})

    def add(self, kind, **data):
        head = {"id": f"e{next(self.serials)}", "timestamp": self.iso()}
        append(self.path, {"type": kind, "data": data, **head})

    def turn(self, text):
        usage = {"model": "claude-x", "inputTokens": 100, "outputTokens": 20}
        call = {"toolCallId": f"c{next(self.serials)}", "name": "view", "arguments": {"path": "a"}}
        self.add("user.message", content=text)
        self.add("session.usage_record", usage=usage)
        self.add("assistant.message", content="", reasoningText="hm", toolRequests=[call])
        done = {"toolCallId": call["toolCallId"], "success": True, "result": {"content": "content"}}
        self.add("tool.execution_complete", **done)
        self.add("session.usage_record", usage=usage)
        self.add("assistant.message", content=f"re: {text}")


JSONL = [Claude, Codex, CursorTranscript, Gemini, Copilot]
DATABASES = [Opencode, CursorChat]
