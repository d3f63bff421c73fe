name: threadle
description: Run a threadle workflow, and put its result and its cost in the step's summary.
inputs:
  workflow:
    description: A recipe, a workflow of the project, or a file.
    required: true
  params:
    description: One NAME=VALUE on each line.
    default: ""
  max-spend:
    description: The most that the run may cost, in dollars.
    required: true
runs:
  using: composite
  steps:
    - name: Install threadle
      shell: bash
      run: command -v threadle || pipx install --python "$(command -v python3)" "$GITHUB_ACTION_PATH"
    - name: Run the workflow
      shell: bash
      env:
        WORKFLOW: ${{ inputs.workflow }}
        PARAMS: ${{ inputs.params }}
        MAX_SPEND: ${{ inputs.max-spend }}
      run: |
        flags=(--accept-imported "--max-spend=$MAX_SPEND")
        while IFS= read -r line; do
          if [[ $line ]]; then flags+=("--param=$line"); fi
        done <<<"$PARAMS"
        # Keeps the runner from taking a line of an agent's text for a command.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        trap 'echo "::$token::"' EXIT
        threadle run "${flags[@]}" -- "$WORKFLOW"
