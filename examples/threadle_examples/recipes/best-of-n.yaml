# Three read-only agents answer one task, each by a different approach, and a fourth call merges
# the answers and says where they disagree. To compare vendors too, export the graph and give each
# agent its own provider.
name: Best of three
budget: 20
parallel: 3
params:
  task:
    description: The question or design problem. No file is edited.
    default: Name the one change that would most improve this project's tests, and say why.

steps:
  task:
    text: |-
      <task>
      {{ params.task }}
      </task>

      Where the task concerns the project in this directory, read the relevant code first and cite
      files and lines. Show any change as a snippet or a diff in your reply. Unless the task asks
      for another form, give your answer first, then your reasons, then its main drawback and what
      you could not verify.

      Change no file. If a tool is refused, do not work around it: say what you could not check.

  simplest:
    after: []
    agent: |-
      Answer the task below with the simplest thing that fully works. Prefer what already exists
      to anything new.

      {{ task }}
  robust:
    after: []
    agent: |-
      Answer the task below by working back from how it could go wrong. Prefer the answer that
      best survives edge cases, failures and later change.

      {{ task }}
  alternative:
    after: []
    agent: |-
      Answer the task below by first testing the assumptions behind the obvious answer. Offer a
      different one if it is better, and say so if it is not.

      {{ task }}

  synthesis:
    agent: |-
      Merge these three answers to one task into one. Keep what they support, drop repeats, and
      say plainly where they disagree.

      <task>
      {{ params.task }}
      </task>

      <simplest>
      {{ simplest }}
      </simplest>

      <robust>
      {{ robust }}
      </robust>

      <alternative>
      {{ alternative }}
      </alternative>

  length_check:
    uses: tripwire
    with: {mode: content, action: park, minChars: 20}
    input: "{{ synthesis }}"
    label: At least 20 characters
  sign_off:
    approve: Accept the answer?
    input: "{{ length_check }}"

output: {answer: "{{ sign_off }}"}
