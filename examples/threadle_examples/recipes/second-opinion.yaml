# A session is boiled down to a brief, and a read-only agent that took no part in it checks the
# brief against the project. Run it in the session's project, with --session last. To hear another
# tool's view, choose another provider for the run.
name: Second opinion
budget: 10
params:
  concern:
    description: What you are unsure of.
    default: Is the approach right, and is anything called done that is not?

steps:
  session:
    uses: session
    with: {ref: {provider: auto, sessionId: ""}}
  summary:
    uses: context
    with:
      kind: distilled-summary
      config:
        kind: distilled-summary
        provider: auto
        model: default
        extraInstructions: >-
          Under Decisions, give the reason for each, and the alternatives that were turned down.

  critic:
    agent: |-
      The brief below sums up another agent's session in this project. Give a second opinion on
      its work.

      <concern>
      {{ params.concern }}
      </concern>

      Do not take the brief's word: check its claims against the files and `git diff`. Begin with
      one line that says whether to carry on, to carry on with changes, or to turn back. Then give
      at most five findings, worst first, each with its evidence and what to do about it. If the
      work is sound, say so and invent no fault.

      Change no file. If a tool is refused, do not work around it: say what you could not check.

      {{ summary }}

  length_check:
    uses: tripwire
    with: {mode: content, action: park, minChars: 180}
    input: "{{ critic }}"
    label: At least 180 characters
  sign_off:
    approve: Accept the opinion?
    input: "{{ length_check }}"

# A session is no text, so it travels by a wire.
wires: [session -> summary]

output: {opinion: "{{ sign_off }}"}
