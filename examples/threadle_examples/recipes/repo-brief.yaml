# Three read-only agents survey the architecture, the build and tests, and the risks, and a fourth
# call merges them into one brief. The param focus steers them, say to the billing code.
name: Repository brief
budget: 20
parallel: 3
params:
  focus:
    description: The part of the project, or the question, that matters most.
    default: What a developer needs to know before making a first change.

steps:
  focus:
    text: |-
      <focus>
      {{ params.focus }}
      </focus>

      Give most of your attention to that focus. Start from the README and the manifests, then
      check what they claim against the code. Pass over vendored and generated files.

      Reply in at most 400 words, under a heading that names your subject. Give the file behind
      each claim, mark what you only infer, and end with what you did not look at.

      Change no file. If a tool is refused, do not work around it: say what you could not check.

  architecture:
    after: []
    agent: |-
      Survey the architecture of the project in this directory: what it is for, its entry points,
      its main parts and how they depend on each other, and where its state lives. Name the five
      files to read first.

      {{ focus }}
  build:
    after: []
    agent: |-
      Survey how the project in this directory is set up, built, tested and released. Give the
      exact commands as its scripts and CI define them, and the tools and services that they need.
      Do not run them, and say that they are untried.

      {{ focus }}
  risks:
    after: []
    agent: |-
      Survey the risks of changing the project in this directory: important code without tests,
      files that `git log` shows are fixed again and again, hidden coupling, and docs that the
      code contradicts. Give at most five, worst first, each with its evidence. Never repeat a
      secret's value.

      {{ focus }}

  synthesis:
    agent: |-
      Merge these three surveys of one project into one. Keep what they support, drop repeats, and
      say plainly where they disagree.

      <focus>
      {{ params.focus }}
      </focus>

      <architecture>
      {{ architecture }}
      </architecture>

      <build>
      {{ build }}
      </build>

      <risks>
      {{ risks }}
      </risks>

  length_check:
    uses: tripwire
    with: {mode: content, action: park, minChars: 300}
    input: "{{ synthesis }}"
    label: At least 300 characters
  sign_off:
    approve: Accept the brief?
    input: "{{ length_check }}"

output: {brief: "{{ sign_off }}"}
