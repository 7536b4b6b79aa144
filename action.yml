name: engram
description: Check a branch's memories, annotate their faults, and sum up the decisions that it changes.
inputs:
  strict:
    description: Fail on warnings too.
    default: "false"
runs:
  using: composite
  steps:
    - if: hashFiles('.git/HEAD') == ''
      uses: actions/checkout@v4
    - name: Install engram
      shell: bash
      # -I keeps the branch's files off the import path. These two commands need only PyYAML.
      run: |
        python3 -I -m venv "$RUNNER_TEMP/engram"
        "$RUNNER_TEMP/engram/bin/python" -I -m pip install -q --no-deps "$GITHUB_ACTION_PATH" PyYAML
    - name: Check the memories
      shell: bash
      env:
        STRICT: ${{ inputs.strict }}
      run: |
        engram=$RUNNER_TEMP/engram/bin/engram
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
          "$engram" diff refs/engram/base HEAD --markdown >>"$GITHUB_STEP_SUMMARY"
        fi
        "$engram" check "${options[@]}"
