name: Review a pull request
budget: 20
defaults: {isolation: worktree}
params:
  pr: {type: int}
  test: make test

steps:
  diff:
    run: gh pr diff {{ params.pr }}
  panel:
    workflow: panel.yaml
    with: {diff: "{{ diff }}"}
  mending:
    if: panel.must_fix | length > 0
    steps:
      rounds:
        repeat: 3
        steps:
          mend: {agent: "Mend these: {{ panel.must_fix }} {{ feedback }}", access: edit}
          test: {run: "{{ params.test }}"}
      commit:
        apply: {branch: "review/{{ params.pr }}", message: Address the review}
      push: {run: "git push origin review/{{ params.pr }}"}
  comment:
    run: gh pr comment {{ params.pr }} --body-file -
    stdin: "{{ panel.report }}"
