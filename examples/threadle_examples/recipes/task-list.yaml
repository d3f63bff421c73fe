# Works through a list of tasks in order. Each gets an agent with a fresh context, which sees the
# files as the tasks before left them, and their notes. A task is committed to a new branch once
# the tests pass; your own files are not touched. After a failure, a resume goes on from there.
name: Task list
budget: 100
defaults: {isolation: worktree}
params:
  tasks: {description: "The tasks, one on each line."}
  test: {description: "The command that tests the project, such as: pytest -x"}
  branch:
    description: The new branch, which gets a commit for each task.
    default: threadle/tasks-{{job}}
    required: true

steps:
  each:
    for: params.tasks | lines
    as: task
    steps:
      rounds:
        repeat: 3
        steps:
          work:
            access: edit
            returns: {done: bool, summary: text}
            agent: |-
              <task>
              {{ task }}
              </task>

              Do that task and no other. It is one of this list, and those above it are done:

              <list>
              {{ params.tasks }}
              </list>

              You are in a copy of the project. Commit nothing. Do not weaken, skip or delete a
              test. If a tool is refused, do not work around it: `{{ params.test }}` is run for
              you afterwards. Read {{ job.scratch }}/notes.md first, if it exists, and add to it
              what the agents of later tasks should know. Say whether the task is done, and sum up
              what you changed, or what stopped you.

              {{ "An attempt at it is in the files already. It ended like this:" if feedback else "" }}
              {{ feedback }}
          unfinished:
            if: not work.done
            fail: "The task is not done: {{ work.summary }}"
          test: {run: "{{ params.test }}"}
      commit:
        apply:
          branch: "{{ params.branch }}"
          message: |-
            {{ task | trim }}

            {{ work.summary }}

output:
  result: '{{ each | join("\n\n") }}'
