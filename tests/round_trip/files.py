"""A project's workflow file, edited as the canvas edits it."""

import copy
from pathlib import Path

from threadle_web.workflow_files.editing import open_file, save_file

FIX = """\
# yaml-language-server: $schema=workflow.json
name: Fix an issue
budget: 10                        # dollars
defaults: {isolation: worktree}   # for every agent and program
params:
  issue: {type: int}              # no default, so it is required
  test: pytest -x                 # short for {type: text, default: pytest -x}

steps:
  # Ask the tracker.
  ticket:
    run: gh issue view {{ params.issue }} --json title,body
    returns: {title: text, body: text}

  triage:
    agent: "Is this a bug that can be fixed here? {{ ticket.body }}"
    model: haiku  # cheap
    returns: {bug: bool, title: text}

  repair:
    if: triage.bug
    steps:
      rounds:
        repeat: 5
        steps:
          fix:
            agent: |
              Fix this bug: {{ ticket.body }}
              {{ feedback }}
            access: edit
          test:
            run: '{{ params.test }}'
          review:
            approve: Keep this fix?
      land:
        apply: {branch: "fix/{{ params.issue }}", message: "{{ triage.title }}"}

output: "{{ triage.title }}"      # by default, the result of the last step that ran
"""


def project_file(name, content):
    file = Path(".threadle/workflows", name).absolute()
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


class Opened:
    def __init__(self, app, name, content):
        self.app, self.file = app, project_file(name, content)
        self._take(open_file(app, self.file))

    def node(self, node_id):
        return next(node for node in self.graph["nodes"] if node["id"] == node_id)

    def save(self):
        """Returns the file's text."""
        self._take(save_file(self.app, self.file, self.graph, self.revision, str(Path.cwd())))
        return self.text

    def _take(self, reply):
        assert reply["problems"] == []
        self.graph, self.revision = copy.deepcopy(reply["graph"]), reply["revision"]
        self.text = reply["text"]
