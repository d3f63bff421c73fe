# Each file is edited in its own copy of the project, tested, and fixed up to twice more. Those
# that pass are committed to a new branch; your own files are not touched. The rest are listed,
# and a resume works on those alone.
name: Migrate files
budget: 100
defaults: {isolation: worktree}
params:
  task: {description: What to do to each file.}
  files: {description: "The files, one on each line."}
  test:
    description: "The command that tests one file, which is its last argument, such as: mypy"
  branch:
    description: The new branch for the files that pass.
    default: threadle/migrate-{{job}}
    required: true

steps:
  each:
    for: params.files | lines | map("trim") | list
    as: file
    parallel: auto
    steps:
      before: {run: "{{ params.test }} {{ file }}", optional: true, label: Test as it stands}
      rounds:
        repeat: 3
        steps:
          edit:
            access: edit
            retry: 1
            agent: |-
              <task>
              {{ params.task }}
              </task>

              You are in a copy of the project; `git diff` shows any changes so far. Make the
              smallest change that does the job, and commit nothing. Do not weaken, skip or delete
              a test to make it pass. If a tool is refused, do not work around it: the tests are
              run for you afterwards. End with a few lines on what you changed. Other agents are
              doing the other files at the same time, so change only this one:

              <file>{{ file }}</file>

              {{ "The tests fail:" if feedback else "Before any change, its test gave:" }}

              <test-output>
              {{ feedback or before }}
              </test-output>
          test: {run: "{{ params.test }} {{ file }}", retry: 1}

  commit:
    apply: {branch: "{{ params.branch }}", message: "{{ params.task }}", task: "{{ params.task }}"}

output: {result: "{{ commit }}"}
