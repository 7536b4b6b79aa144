name: engram
description: Check a branch's memories, annotate their faults, and sum up the decisions that it changes.
inputs:
  strict:
    description: Fail on warnings too.
    default: "false"
  comment:
    description: "Keep the summary in one comment on the pull request. It needs `pull-requests: write`."
    default: "false"
runs:
  using: composite
  steps:
    - if: hashFiles('.git/HEAD') == ''
      uses: actions/checkout@v7
    # The runner's own Python may be too old. The job's later steps keep the one that they had.
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.13"
        update-environment: false
    - name: Install engram
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # -I keeps the branch's files off the import path.
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/engram"
        bin=$RUNNER_TEMP/engram/bin
        if [ "$RUNNER_OS" = Windows ]; then bin=$RUNNER_TEMP/engram/Scripts; fi
        "$bin/python" -I -m pip install -q --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "engram=$bin/engram" >>"$GITHUB_OUTPUT"
    - name: Check the memories
      shell: bash
      env:
        ENGRAM: ${{ steps.install.outputs.engram }}
        STRICT: ${{ inputs.strict }}
        COMMENT: ${{ inputs.comment }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        PYTHON: ${{ steps.python.outputs.python-path }}
        TOKEN: ${{ inputs.comment == 'true' && github.token || '' }}
      run: |
        options=(--format github)
        if [ "$STRICT" = true ]; then options+=(--strict); fi
        if [ -n "${GITHUB_BASE_REF-}" ]; then
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
            git fetch -q --no-tags --unshallow origin "$(git rev-parse HEAD)"
          fi
          # Not from origin, which is the fork where a workflow checks out the pull request's head.
          git fetch -q --no-tags "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            "+refs/heads/$GITHUB_BASE_REF:refs/engram/base"
          options+=(--against refs/engram/base)
          "$ENGRAM" diff refs/engram/base HEAD --markdown >"$RUNNER_TEMP/engram-diff.md"
          cat "$RUNNER_TEMP/engram-diff.md" >>"$GITHUB_STEP_SUMMARY"
          if [ "$COMMENT" = true ]; then
            "$PYTHON" -I "$GITHUB_ACTION_PATH/.github/comment.py" <"$RUNNER_TEMP/engram-diff.md"
          fi
        fi
        "$ENGRAM" check "${options[@]}"
