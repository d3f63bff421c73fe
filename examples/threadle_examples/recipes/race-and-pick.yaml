# Three agents, from as many of your installed tools as you have, each do the task in a copy of
# your project. You see the diffs of those that pass the tests, and pick the one to apply.
name: Race and pick
budget: 30
parallel: 3
defaults: {isolation: worktree}
params:
  task: {description: What to change.}
  test: {description: "The command that tests the project, such as: pytest -x"}

steps:
  before: {run: "{{ params.test }}", optional: true, label: Test as it stands}

  race:
    for: '["auto", "auto-2", "auto-3"]'
    as: tool
    parallel: 3
    optional: true
    steps:
      agent:
        provider: "{{ tool }}"
        access: edit
        agent: |-
          <task>
          {{ params.task }}
          </task>

          You are in a copy of the project. Make the smallest change that does the job, and commit
          nothing. Do not weaken, skip or delete a test to make it pass. If a tool is refused, do
          not work around it: the tests are run for you afterwards. End with a few lines on what
          you changed.

          Before any change, `{{ params.test }}` gave:

          <test-output>
          {{ before }}
          </test-output>
      test: {run: "{{ params.test }}"}

  none_left:
    if: race is string  # its failure report, in place of a list of results
    fail: >-
      No agent's work passed the tests, so nothing was applied. `threadle diff {{ job.id }}` shows
      what each did, and `threadle logs {{ job.id }}` why it failed.
  pick: {approve: Pick the change to apply, pick: true}
  apply:
    apply: {task: "{{ params.task }}"}

output:
  result: "{{ apply }}"
  tests: |-
    Output of the tests that passed:

    {{ race | join("\n\n---\n\n") }}
