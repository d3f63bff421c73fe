"""A stand-in for a server of chat completions."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 30, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 8}}


class ChatServer(ThreadingHTTPServer):
    """Streams `events`: a dict as data, bytes as they are, and None as lasting silence."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.models = ["tiny"]
        self.error = None
        self.takes_schemas = True
        self.bodies, self.keys = [], []
        self.closing = threading.Event()
        self.answer("hello")

    def answer(self, text, finish_reason="stop", usage=USAGE):
        deltas = [{"role": "assistant", "content": None}, *({"content": each} for each in text)]
        self.events = [
            *({"choices": [{"delta": delta, "finish_reason": None}]} for delta in deltas),
            {"choices": [{"delta": {}, "finish_reason": finish_reason}]},
            {"choices": [], "usage": usage},
            b"data: [DONE]\n\n",
        ]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/v1/models":
            return self.send(404, "text/plain", b"404 page not found")
        listing = {"data": [{"id": model} for model in self.server.models]}
        return self.send(200, "application/json", json.dumps(listing).encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.keys.append(self.headers["Authorization"])
        self.server.bodies.append(body)
        if "response_format" in body and not self.server.takes_schemas:
            return self.send(400, "text/plain", b"response_format is unavailable")
        if self.server.error:
            status, message = self.server.error
            error = json.dumps({"error": {"message": message}}).encode()
            return self.send(status, "application/json", error)
        self.send(200, "text/event-stream", b"")
        for event in self.server.events:
            if event is None:
                self.server.closing.wait()
            elif isinstance(event, bytes):
                self.wfile.write(event)
            elif "usage" not in event or body["stream_options"]["include_usage"]:
                self.wfile.write(f"data: {json.dumps(event, ensure_ascii=False)}\n\n".encode())
        return None

    def send(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with ChatServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
