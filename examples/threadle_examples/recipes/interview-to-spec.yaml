# An agent reads your project and asks you about an idea, one question at a time. Then it writes
# a spec, which you accept, edit, or send back with a comment. No file is changed.
name: Interview to spec
budget: 15
params:
  idea: {description: "What you want to build, in a sentence or two."}
  questions: {type: int, description: The most questions that you are asked., default: 8}

steps:
  brief:
    text: |-
      <idea>
      {{ params.idea }}
      </idea>

      Interview me about this idea until you could write its spec. Read the project first, and ask
      nothing that the code answers. Ask one question at a time, the one whose answer would change
      the design most, and say what you would choose. You have {{ params.questions }} questions at
      most. Set `done` when you need no more. Change no file.

  interview:
    repeat: 1000
    until: answer is skipped
    steps:
      turn:
        agent: "{{ previous.answer | default(brief) }}"
        session: turn
        returns: {done: bool, question: text}
      answer:
        if: not turn.done and round <= params.questions
        ask: "{{ turn.question }}"
        default: Choose for me, and list that as an assumption.

  drafts:
    repeat: 5
    steps:
      spec:
        session: turn
        agent: |-
          The interview is over. Write the whole spec, in Markdown and with nothing round it: the
          goal, what is out of scope, the behaviour with examples, the files that it touches, the
          checks that will show it done, and what you assumed.

          {{ "Change this from your last draft:" if feedback else "" }}
          {{ feedback }}
      sign_off: {approve: Accept the spec?}

output: {spec: "{{ sign_off }}"}
