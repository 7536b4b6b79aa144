# `make test` installs both tools.
repos:
  - repo: local
    hooks:
      - id: engram-check
        name: engram check
        entry: .venv/bin/engram check --staged --strict
        language: system
        always_run: true
        pass_filenames: false
      - id: shellcheck
        name: shellcheck
        entry: .venv/bin/shellcheck -x
        language: system
        types: [shell]
