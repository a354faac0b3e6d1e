name: studylock audit
description: Run every gate of a study, annotate what fails, and keep the report.
inputs:
  study:
    description: The study's folder.
    required: true
  against:
    description: The commit whose history must be kept. It needs a checkout with fetch-depth 0.
    default: ${{ github.event.pull_request.base.sha }}
  root:
    description: A folder outside the study that its specs may read.
    default: ${{ github.workspace }}
  out:
    description: Where the findings and the report go.
    default: studylock-out
  artifact:
    description: The name under which they are uploaded.
    default: studylock
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/studylock"
        "$RUNNER_TEMP/studylock/bin/pip" install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
    - id: audit
      shell: bash
      env:
        STUDYLOCK: ${{ runner.temp }}/studylock/bin/studylock
        STUDY: ${{ inputs.study }}
        AGAINST: ${{ inputs.against }}
        ROOT: ${{ inputs.root }}
        OUT: ${{ inputs.out }}
      run: |
        "$STUDYLOCK" audit --out="$OUT" --root="$ROOT" ${AGAINST:+"--against=$AGAINST"} -- "$STUDY"
    - if: always()
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
        if-no-files-found: ignore
