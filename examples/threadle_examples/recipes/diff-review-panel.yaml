# Three read-only agents review the same change for correctness, security and performance, and a
# fourth call merges their findings. The param scope chooses the change, such as main...HEAD.
name: Diff review panel
budget: 20
parallel: 3
params:
  scope:
    description: "What to review: a git range, a commit, paths, or words."
    default: >-
      The uncommitted changes: staged, unstaged and untracked. If there are none, the last commit.

steps:
  scope:
    text: |-
      <scope>
      {{ params.scope }}
      </scope>

      Find that change with `git status --short --untracked-files=all`, `git diff`, `git log` and
      `git show`, one plain command at a time. No diff shows untracked files: read those in scope
      in full. If the scope is empty or does not exist, say so and review nothing else. Read the
      code around each change, and its callers, before you judge it. Report only what the change
      causes or makes worse, and leave style alone.

      Reply under a heading that names your angle, with:
      - Reviewed: the range and the files that you read.
      - Findings, worst first, at most eight. For each: severity (high, medium or low), file and
        line, the input or situation that triggers it, and the fix. "No findings" is a good answer
        when it is true.
      - Not checked: what you could not verify.

      Change no file. If a tool is refused, do not work around it: say what you could not check.

  correctness:
    after: []
    agent: |-
      Review a change in this repository for correctness alone; others cover the rest. Look for
      logic that gives a wrong result, missed edge cases, swallowed failures, races, broken
      callers or stored data, and changed behaviour that no test covers.

      {{ scope }}
  security:
    after: []
    agent: |-
      Review a change in this repository for security alone; others cover the rest. Look for
      untrusted input that reaches a command, query, path or page; missing authorization; secrets
      in code or logs; and unsafe defaults or dependencies. Say who controls the input, and never
      repeat a secret's value.

      {{ scope }}
  performance:
    after: []
    agent: |-
      Review a change in this repository for performance alone; others cover the rest. Look for
      work that grows faster than its input, queries or I/O in loops, blocking calls in async
      code, unbounded memory and leaked resources. Say at what size it starts to matter, and give
      no figure as measured unless it was.

      {{ scope }}

  synthesis:
    agent: |-
      Merge these three reviews of one change into one. Keep what they support, drop repeats, and
      say plainly where they disagree.

      <scope>
      {{ params.scope }}
      </scope>

      <correctness>
      {{ correctness }}
      </correctness>

      <security>
      {{ security }}
      </security>

      <performance>
      {{ performance }}
      </performance>

  length_check:
    uses: tripwire
    with: {mode: content, action: park, minChars: 200}
    input: "{{ synthesis }}"
    label: At least 200 characters
  sign_off:
    approve: Accept the review?
    input: "{{ length_check }}"

output: {review: "{{ sign_off }}"}
