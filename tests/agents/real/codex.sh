#!/bin/bash
. "$(dirname "$0")/common.sh"
prepare codex
export MOCK_KEY=dummy
mkdir -p ~/.codex
cat > ~/.codex/config.toml <<TOML
model_provider = "mock"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
features = { apps = false, remote_plugin = false, daemon_auto_start = false, daemon_updates = false }
model_providers.mock = { name = "mock", base_url = "$URL/v1", env_key = "MOCK_KEY", wire_api = "responses" }
projects."$OUT/repo".trust_level = "trusted"
TOML
# Codex's documented flag for automation stands in for a user's approving the hooks in /hooks.
FLAGS=--dangerously-bypass-hook-trust
# The default model calls tools from JavaScript, through `exec`.
play '[["exec", "text(await tools.exec_command({cmd: `cat @FILE@`}))"],
  ["exec", "text(await tools.apply_patch(`*** Begin Patch\n*** Update File: @FILE@\n@@\n-RETRIES = 3\n+RETRIES = 5\n*** End Patch`))"],
  ["exec", "text(await tools.exec_command({cmd: `git checkout -b other`}))"],
  ["exec", "text(ALL_TOOLS.filter(tool => /engram/.test(tool.name)))"],
  ["exec", "text(await tools.mcp__engram__search_memories({query: `payment retries`}))"]]'
run codex exec $FLAGS "$PROMPT"
if [ -n "$RESUME" ]; then run codex exec $FLAGS resume --last "Go on."; fi
report
