# A first agent reads the diff and picks the reviewers that it calls for. They work side by side,
# and a last call merges their findings. So a small change pays for one reviewer, not four.
name: Focused review
budget: 20
params:
  range:
    description: What `git diff` compares, such as main...HEAD. By default, your uncommitted work.
    default: HEAD

steps:
  diff:
    run: git diff --no-color --no-ext-diff {{ params.range }} --
  no_change:
    if: not diff
    fail: >-
      `git diff {{ params.range }}` shows no change. Name another range, such as main...HEAD. For
      a new file to count, git must know of it: `git add -N FILE`.

  triage:
    returns: {security: bool, performance: bool, tests: bool}
    agent: |-
      Decide which specialists this change needs, from the diff alone. Correctness is always
      reviewed. If in doubt, call for the specialist.
      - security: it touches untrusted input, authorization, secrets, paths or dependencies.
      - performance: it touches loops over large data, queries, I/O, caching or concurrency.
      - tests: it changes behaviour, or changes tests.

      <diff>
      {{ diff }}
      </diff>

  rules:
    after: [no_change]
    text: |-
      Read the code around each change, and its callers, before you judge it. Report only what
      the change causes or makes worse, and leave style alone. Give at most eight findings, worst
      first, each with its severity, file and line, what triggers it, and the fix. "No findings"
      is a good answer when it is true. Change no file.

  correctness:
    after: [triage]
    agent: |-
      Review this change for correctness alone: wrong results, missed edge cases, swallowed
      failures, races, and broken callers or stored data. {{ rules }}

      <diff>
      {{ diff }}
      </diff>
  security:
    after: [triage]
    if: triage.security
    agent: |-
      Review this change for security alone. Say who controls each input that you name, and never
      repeat a secret's value. {{ rules }}

      <diff>
      {{ diff }}
      </diff>
  performance:
    after: [triage]
    if: triage.performance
    agent: |-
      Review this change for performance alone. Say at what size each finding starts to matter,
      and give no figure as measured unless it was. {{ rules }}

      <diff>
      {{ diff }}
      </diff>
  tests:
    after: [triage]
    if: triage.tests
    agent: |-
      Review the tests of this change alone: new behaviour that none covers, and tests that were
      weakened or cannot fail. {{ rules }}

      <diff>
      {{ diff }}
      </diff>

  merge:
    agent: |-
      Merge these reviews of one change into one list of findings, worst first. Drop repeats, add
      nothing of your own, and end with the angles that nobody reviewed.

      ## Correctness
      {{ correctness }}

      ## Security
      {{ security | default("Not reviewed.") }}

      ## Performance
      {{ performance | default("Not reviewed.") }}

      ## Tests
      {{ tests | default("Not reviewed.") }}
  sign_off: {approve: Accept the review?}

output: {review: "{{ sign_off }}"}
