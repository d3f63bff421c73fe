name: Issue to pull request
budget: 30
defaults: {isolation: worktree}
params:
  issue: {type: int}
  test: make test

steps:
  ticket:
    run: gh issue view {{ params.issue }} --json title,body
    returns: {title: text, body: text}
  kind:
    agent: "Classify this issue: {{ ticket.body }}"
    returns: bug | feature
  research:
    agent: "Look up what is known about this: {{ ticket.title }}"
    tools: [WebSearch]
  cause:
    if: kind == "bug"
    agent: "Find the cause of: {{ ticket.body }} {{ research }}"
  design:
    if: kind == "feature"
    agent: "Design this: {{ ticket.body }} {{ research }}"
  rounds:
    repeat: 3
    steps:
      implement:
        agent: "Implement this: {{ cause if kind == 'bug' else design }} {{ feedback }}"
        access: edit
      test: {run: "{{ params.test }}"}
  commit:
    apply: {branch: "issue/{{ params.issue }}", message: "{{ ticket.title }}"}
  diff: {run: "git diff HEAD issue/{{ params.issue }}"}
  panel:
    workflow: panel.yaml
    with: {diff: "{{ diff }}"}
  polish:
    repeat: 3
    steps:
      mend:
        agent: "Mend these, then simplify the change: {{ panel.must_fix }} {{ feedback }}"
        access: edit
      retest: {run: "{{ params.test }}"}
  commit_again:
    apply: {branch: "issue/{{ params.issue }}", message: Address the review}
  push: {run: "git push origin issue/{{ params.issue }}"}
  pr:
    run: gh pr create --head issue/{{ params.issue }} --title={{ ticket.title }} --body-file -
    stdin: "Closes #{{ params.issue }}. {{ panel.report }}"
  report:
    run: gh issue comment {{ params.issue }} --body "See {{ pr }}"

output: "{{ pr }}"
