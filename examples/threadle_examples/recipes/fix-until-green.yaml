# An agent edits a copy of your project until the tests pass. Your files change once you approve.
name: Fix until green
budget: 20
defaults: {isolation: worktree}
params:
  task: {description: What to change., default: Make the failing tests pass.}
  test: {description: "The command that tests the project, such as: pytest -x"}

steps:
  before: {run: "{{ params.test }}", optional: true, label: Test as it stands}
  rounds:
    repeat: 5
    steps:
      fix:
        access: edit
        agent: |-
          <task>
          {{ params.task }}
          </task>

          You are in a copy of the project; `git diff` shows any changes so far. Make the smallest
          change that does the job, and commit nothing. Do not weaken, skip or delete a test. If a
          tool is refused, do not work around it: `{{ params.test }}` is run for you afterwards.
          End with a few lines on what you changed.

          {{ "Before any change, that gave:" if round == 1 else "The tests fail:"
             if previous.test is failed else "The tests pass, and the reviewer asks for this:" }}
          {{ feedback or before }}
      test: {run: "{{ params.test }}"}
      review: {approve: Apply these changes?}
  apply:
    apply: {task: "{{ params.task }}", except_task: Make the failing tests pass.}

output: {result: "{{ apply }}"}
