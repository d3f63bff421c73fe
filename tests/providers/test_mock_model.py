import http.client
import json
from contextlib import closing

from threadle.testing.mock_model import echo


def ask(model, prompt):
    body = {"model": "m", "messages": [{"role": "user", "content": prompt}]}
    with closing(http.client.HTTPConnection(model.url.removeprefix("http://"))) as connection:
        connection.request("POST", "/v1/messages", json.dumps(body))
        response = connection.getresponse()
        return response.status, json.load(response)


def test_a_failure_can_be_passing(mock_model):
    assert [ask(mock_model, "[[http:500x2]]")[0] for _ in range(3)] == [500, 500, 200]
    assert [request.model for request in mock_model.requests] == ["m"] * 3


def test_an_answer_is_padded_and_carries_no_live_marker(mock_model):
    mock_model.padding = 2
    (block,) = ask(mock_model, "hi [[big:1]]")[1]["content"]
    assert block["text"] == echo("hi [[big:1]]") + "..." == "mock reply to: hi ((big:1))..."
