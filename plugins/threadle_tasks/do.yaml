# What `threadle do` runs. A project's own .threadle/workflows/do.yaml takes its place.
# `threadle do --continue` resumes the job with one more request, so only that one costs money.
name: Task
budget: 10
defaults: {isolation: sandbox}
params:
  requests: {type: json, description: The task and each comment on it.}
  start: {description: The commit that the work starts from.}
  branch: {description: The branch that gets the result.}
  title: {description: The task in one line.}
  base: {default: "", description: The branch that the result is meant for.}
  pr: {type: bool, default: false, description: Whether to open a pull request.}
  issue: {default: "", description: The number of the issue that the task comes from.}

steps:
  start:
    checkout: "{{ params.start }}"
  summaries:
    for: params.requests
    as: request
    steps:
      conflicts:
        if: request.merge != ""
        merge: "{{ request.merge }}"
      setup:
        if: request.setup != ""
        env: {COMMAND: "{{ request.setup }}"}
        shell: eval "$COMMAND"
        timeout: 30m
      rounds:
        repeat: 3
        until: test is not failed or round == 3
        steps:
          work:
            access: full
            session: work
            agent: |-
              <task>
              {{ request.text }}
              </task>

              Do that task. You are in a copy of the project, and nobody can answer questions. You
              may commit, but need not; do not push or switch branches. Do not weaken, skip or
              delete a test. If a tool is refused, do not work around it. End with a few sentences
              that tell a reviewer what you changed.

              {{ "This command is run for you afterwards, and must pass: " ~ request.test if request.test else "" }}
              {{ "A merge has left conflicts to resolve in these files:\n" ~ conflicts if conflicts | default("") else "" }}
              {{ "Your work so far is in the files, and the tests fail:\n" ~ previous.test if round > 1 else "" }}
          test:
            if: request.test != ""
            env: {COMMAND: "{{ request.test }}"}
            shell: eval "$COMMAND"
            timeout: 60m
            optional: true
      failing:
        if: test is failed and request.number == params.requests | length
        fail: "The tests still fail after three attempts. {{ test }}"
      summary:
        text: "{{ work }}"
  commit:
    apply:
      branch: "{{ params.branch }}"
      message: "{{ (params.requests | last).message }}"
      task: "{{ params.requests | length }}. {{ (params.requests | last).text }}"
  # The rest needs the forge plugin.
  pushed:
    if: params.pr
    push: "{{ params.branch }}"
  pull_request:
    if: params.pr
    open_pr: "{{ params.branch }}"
    base: "{{ params.base }}"
    title: "{{ params.title }}"
    body: |-
      {{ summaries | join("\n\n") }}

      {{ "The tests pass." if (params.requests | last).test else "Untested: no test command was given." }}

      {{ "Closes #" ~ params.issue if params.issue else "" }}

output:
  pr: '{{ pull_request.url | default("") }}'
