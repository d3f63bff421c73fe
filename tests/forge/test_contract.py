"""The forge's nodes keep the contract that any plugin's must."""

import pytest

from threadle.testing.node_contract import Example, NodeTypeContract, Trials


class ForgeContract(NodeTypeContract):
    @pytest.fixture
    def trials(self, threadle_app, hosted, repo, delivery):
        hosted.git("push", "-q", "origin", "work")
        hosted("POST", "/pulls", head="work", base="main", title="Add b")
        hosted("POST", f"/statuses/{repo.git('rev-parse', 'work')}", state="success")
        hosted.issue("Add c")
        return Trials(threadle_app, self.node_type, repo.path)


class TestIssue(ForgeContract):
    node_type = "forge-issue"
    examples = (Example({"number": 2}),)


class TestReadPr(ForgeContract):
    node_type = "forge-read-pr"
    examples = (Example({"number": 1}),)


class TestWatchPr(ForgeContract):
    node_type = "forge-watch-pr"
    examples = (Example({"number": 1}),)


class TestChecks(ForgeContract):
    node_type = "forge-checks"
    examples = (Example({"branch": "work"}),)


class TestPush(ForgeContract):
    node_type = "forge-push"
    examples = (Example({"branch": "work", "to": "other"}),)


class TestOpenPr(ForgeContract):
    node_type = "forge-open-pr"
    examples = (Example({"branch": "work", "title": "Add b"}),)


class TestComment(ForgeContract):
    node_type = "forge-comment"
    examples = (Example({"number": 1, "body": "Hello"}),)


class TestReviewPr(ForgeContract):
    node_type = "forge-review-pr"
    examples = (Example({"number": 1, "body": "Fine"}),)
