# A read-only agent diagnoses the failures in one session, so it can spot a shared cause. Put them
# in the param failures (in a terminal: --param-file failures=PATH), with a blank line between
# failures and none inside one.
name: Test triage
budget: 25
params:
  failures:
    description: Test failures, separated by blank lines.
    default: >-
      No failure was given. Investigate nothing: say so, and explain that failures go in the param
      failures (in a terminal: --param-file failures=PATH), separated by blank lines.

steps:
  each:
    for: params.failures | replace("\r", "") | split("\n\n") | map("trim") | select | list
    as: failure
    steps:
      diagnose:
        session: diagnose
        agent: |-
          Diagnose this test failure in the project in this directory.

          <failure>
          {{ failure }}
          </failure>

          Read the test and the code that it exercises, and use `git diff` and `git log` to see
          what changed there lately. Rerun that one test only if you are allowed to. If the cause
          is one that you have already diagnosed, say which instead of repeating it. If the text
          is only a fragment of a failure, or no failure, say so and do not guess.

          Reply under a heading that names the test, with:
          - Kind: a bug in the code, a wrong test, flakiness, the environment, or unknown.
          - Cause: the file and line, and how it leads to this failure.
          - Fix: the smallest change that removes the cause. Skipping or weakening a correct test
            is no fix.
          - Confidence: whether you reproduced it or only read the code, and the command that
            would confirm it.

          Change no file. If a tool is refused, do not work around it: say what you could not
          check.

  length_check:
    uses: tripwire
    with: {mode: content, action: park, minChars: 120}
    input: '{{ each | join("\n\n---\n\n") }}'
    label: At least 120 characters
  sign_off:
    approve: Accept the triage?
    input: "{{ length_check }}"

output: {triage: "{{ sign_off }}"}
