# Tests a task on top of its base branch, for `threadle land`.
name: Land
defaults: {isolation: sandbox}
params:
  commit: {description: The merge of the task and its base.}
  tests: {type: json, description: The commands that must pass.}
  setup: {default: "", description: The command that prepares a worktree.}

steps:
  start:
    checkout: "{{ params.commit }}"
  setup:
    if: params.setup != ""
    env: {COMMAND: "{{ params.setup }}"}
    shell: eval "$COMMAND"
    timeout: 30m
  tests:
    for: params.tests
    steps:
      test:
        env: {COMMAND: "{{ item }}"}
        shell: eval "$COMMAND"
        timeout: 60m
