# A session becomes a brief for whoever takes over: goal, state, decisions, files, open issues and
# next steps. Run it with --session last. The param audience names the reader, such as the on-call
# engineer. The brief is kept in the library too.
name: Handover brief
budget: 5
params:
  audience:
    description: Who takes over.
    default: A colleague who knows the project, but not this piece of work.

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
        extraInstructions: |-
          Write for this reader, and explain what they would not know:

          <audience>
          {{ params.audience }}
          </audience>

          Put the next steps in order, each with the command or the file to start from.

  length_check:
    uses: tripwire
    with: {mode: content, action: park, minChars: 400}
    input: "{{ summary }}"
    label: At least 400 characters
  sign_off:
    approve: Accept the brief?
    input: "{{ length_check }}"

# A session is no text, so it travels by a wire.
wires: [session -> summary]

output: {brief: "{{ sign_off }}"}
