name: studylock audit
description: Run every gate of a study, annotate what fails, and keep the report.
inputs:
  study:
    description: The study's folder, or several, one on each line.
    required: true
  against:
    description: The commit whose history must be kept, and whose logs are the previous ones.
    default: >-
      ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha
      || github.event_name == 'push' && github.ref_name == github.event.repository.default_branch
      && !github.event.created && !github.event.forced && github.event.before || '' }}
  working-directory:
    description: Where the paths of `study`, `root` and `out` start.
    default: .
  root:
    description: A folder outside the study that its specs may read.
    default: ${{ github.workspace }}
  out:
    description: Where the findings and the report go.
    default: studylock-out
  artifact:
    description: The name of the upload. Give each job its own, and each gets its own comment.
    default: studylock
  authority-root:
    description: Root certificates for the studies' time stamps, from outside their folders.
    default: ""
  extras:
    description: The extras to install.
    default: text,ranking,pdf,documents,stamps
  comment:
    description: With true, the summary is also kept in a comment. It needs pull-requests write.
    default: "false"
  token:
    description: The token that writes the comment.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
    - if: ${{ runner.os != 'Linux' }}
      shell: bash
      run: |
        echo "::error title=studylock::This action runs on Linux only. Audit in a job on ubuntu-latest."
        exit 1
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/studylock"
        "$RUNNER_TEMP/studylock/bin/pip" install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "${GITHUB_ACTION_PATH}[$EXTRAS]"
    - id: audit
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        STUDY: ${{ inputs.study }}
        AGAINST: ${{ inputs.against }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
        AUTHORITY_ROOT: ${{ inputs.authority-root }}
        ROOT: ${{ inputs.root }}
        OUT: ${{ inputs.out }}
      run: |
        mapfile -t studies < <(grep '[^[:space:]]' <<<"$STUDY")
        mkdir -p -- "$OUT"
        echo "out=$(cd -- "$OUT" && pwd)" >>"$GITHUB_OUTPUT"

        in_clone() { git -C "${studies[0]}" "$@"; }
        commit_of() { in_clone rev-parse --verify --quiet --end-of-options "$1^{commit}"; }
        if [ -n "$AGAINST" ]; then
          # History shows where the branch left main, and which versions main has had.
          if [ "$(in_clone rev-parse --is-shallow-repository)" = true ]; then
            in_clone fetch --quiet --no-tags --unshallow origin "$(commit_of HEAD)" ||
              echo "::warning title=studylock::The clone's history could not be fetched."
          fi
          # The event's base can lag behind the commit that was really merged.
          parents=$(in_clone cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | xargs) || true
          if [ "$AGAINST" = "$PULL_BASE" ] && [ "${parents#* }" = "$PULL_HEAD" ] && [ "$parents" != "$PULL_HEAD" ]; then
            AGAINST=${parents% *}
          fi
          if ! commit_of "$AGAINST" >/dev/null &&
            in_clone fetch --quiet --no-tags --end-of-options origin "${AGAINST#origin/}"; then
            AGAINST=$(in_clone rev-parse FETCH_HEAD)
          fi
        fi

        trap 'cp "$GITHUB_STEP_SUMMARY" "$RUNNER_TEMP/studylock.md"' EXIT
        "$RUNNER_TEMP/studylock/bin/studylock" audit --out="$OUT" --root="$ROOT" \
          ${AGAINST:+"--against=$AGAINST"} ${AUTHORITY_ROOT:+"--authority-root=$AUTHORITY_ROOT"} \
          -- "${studies[@]}"
    - id: comment
      if: ${{ !cancelled() && inputs.comment == 'true' }}
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        NAME: ${{ inputs.artifact }}
        PULL: ${{ github.event.pull_request.number }}
      run: |
        "$RUNNER_TEMP/studylock/bin/python" -P -m studylock.reports.exports.github \
          "$RUNNER_TEMP/studylock.md" "$NAME" "$PULL"
    - if: ${{ !cancelled() && steps.audit.outputs.out }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.artifact }}
        # Not the warehouse, which has every id and answer.
        path: |
          ${{ steps.audit.outputs.out }}/**/report.html
          ${{ steps.audit.outputs.out }}/**/report.md
          ${{ steps.audit.outputs.out }}/**/summary.md
          ${{ steps.audit.outputs.out }}/**/findings.json
          ${{ steps.audit.outputs.out }}/**/junit.xml
        if-no-files-found: ignore
