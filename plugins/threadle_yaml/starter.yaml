# Steps run from the top down, and each may use the results of those above it.
# `threadle check` finds mistakes before anything is spent, and --dry-run calls no agent.
budget: 1 # dollars

params:
  question: What does this project do? # change it with --param question=…

steps:
  files:
    run: ls # a program, with no shell

  answer:
    agent: | # it may only read, unless it has `access: edit`
      {{ params.question }}
      Answer in a few lines. The project's top folder holds:
      {{ files }}

# The result is that of the last step. Others to try: shell, approve, ask, apply, if, repeat, for.
