PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Users run a compiled wheel, so the demo and the benchmark do too.
WHEEL := .venv-wheel
SCRIPT = PYTHONPATH=tests $(BIN)/python -m

.PHONY: test lint browser test-recent-git test-managers test-lowest test-agents test-windows demo bench eval soak stress fuzz docs wheel

test: lint browser
	$(BIN)/coverage erase
	$(BIN)/coverage run -m pytest -n auto $(ARGS)
	$(BIN)/coverage combine -q
	$(BIN)/coverage report $(if $(ARGS),--fail-under=0)

lint: $(VENV)/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/shellcheck -x hooks/* docs/demo.sh .ci/run tests/windows/*.sh
	$(BIN)/engram check --strict

# The page's tests are skipped without Chromium, which only root can install.
browser:
	command -v chromium || command -v chromium-browser || command -v google-chrome || \
		[ "$$(id -u)" != 0 ] || { apt-get update -qq && apt-get install -qqy chromium >/dev/null; }

# Only git 2.54 and later run hooks from the config. If the git on PATH is older, one is installed
# from conda-forge, which needs micromamba.
RECENT_GIT := .venv-git
test-recent-git: $(VENV)/installed
	git -c hook.probe.command=: -c hook.probe.event=pre-commit hook list pre-commit >/dev/null 2>&1 || \
		test -x $(RECENT_GIT)/bin/git || micromamba create -qy -p $(CURDIR)/$(RECENT_GIT) -c conda-forge 'git>=2.54'
	PATH="$(CURDIR)/$(RECENT_GIT)/bin:$$PATH" $(BIN)/pytest -n auto tests/hooks -m "not (managers or registry)" $(ARGS)

# Needs git-lfs and npm on PATH.
test-managers: $(VENV)/installed
	$(BIN)/pip install -qq prek lefthook
	npm install --silent --no-save --prefix $(VENV) husky@9
	$(BIN)/pytest -n auto -m managers $(ARGS)

# The suite with the oldest version of each dependency that pyproject.toml allows.
test-lowest: $(VENV)/installed
	$(BIN)/pip install -qq uv
	$(BIN)/uv pip compile -q --resolution lowest-direct --extra semantic pyproject.toml -o $(VENV)/lowest.txt
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/pip install -qq --constraint $(VENV)/lowest.txt --editable ".[dev]"
	.venv-lowest/bin/pytest -n auto -m "not (managers or registry)" $(ARGS)

# Each runner confines its agent and the scripted model to a network namespace with only loopback.
test-agents: wheel
	@test -d "$(AGENTS)" || { echo "set AGENTS: see tests/agents/real/common.sh"; exit 2; }
	set -e; for agent in claude codex gemini copilot opencode; do \
		for run in usual@root usual@worktree usual@sub three-edits read-and-edit failed-command sub-agent \
			forbidden-edit forbidden-command; do \
			case $$agent-$$run in claude-*@sub | gemini-*@sub | codex-sub-agent) continue ;; esac; \
			echo "$$agent: $$run"; \
			CASE=$${run%@*} WHERE=$${run#*@} bash tests/agents/real/$$agent.sh "$(AGENTS)" $(WHEEL)/bin; \
		done; \
	done

# As root on Debian 12, with micromamba. WINE is where the environment is built, once.
WINE ?= .venv-wine
test-windows:
	test -f $(WINE)/built || { tests/windows/build.sh $(WINE) --with-git && touch $(WINE)/built; }
	tests/windows/run.sh $(WINE) $(ARGS)

demo: wheel
	PATH="$(CURDIR)/$(WHEEL)/bin:$$PATH" sh docs/demo.sh

bench: EXTRA = $(if $(findstring semantic,$(ARGS)),[semantic])
bench: wheel
	PYTHONPATH=tests $(WHEEL)/bin/python -m benchmarks.speed $(ARGS)

eval: $(VENV)/installed
	$(SCRIPT) benchmarks.relevance --data "$(DATA)" $(ARGS)

soak: $(VENV)/installed
	$(SCRIPT) trials.soak $(ARGS)

stress: $(VENV)/installed
	$(SCRIPT) trials.write_then_read $(ARGS)

fuzz: $(VENV)/installed
	$(BIN)/pip install -qq atheris
	$(SCRIPT) trials.fuzz $(ARGS)

docs: $(VENV)/installed
	$(SCRIPT) support.cli_reference > docs/reference/commands.md
	$(SCRIPT) support.examples
	$(SCRIPT) support.screenshot

wheel:
	test -d $(WHEEL) || $(PYTHON) -m venv $(WHEEL)
	$(WHEEL)/bin/pip install -qq ".$(EXTRA)"

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -qq --editable ".[dev]"
	touch $@
