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
    description: The name under which the report and the findings are uploaded.
    default: studylock
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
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
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        # Not the warehouse, which has every id and answer.
        path: |
          ${{ inputs.out }}/report.html
          ${{ inputs.out }}/report.md
          ${{ inputs.out }}/findings.json
          ${{ inputs.out }}/junit.xml
        if-no-files-found: ignore
