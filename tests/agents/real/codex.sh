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
call() { echo '["exec", "text(await tools.'"$1"')"]'; }
patch() { call 'apply_patch(`*** Begin Patch\n'"$1"'\n*** End Patch`)'; }
shell() { call 'exec_command({cmd: `'"$1"'`})'; }
view() { shell "cat $FILE"; }
edit() { patch "*** Update File: $FILE\n@@\n-RETRIES = 3\n+RETRIES = $1"; }
create() { patch "*** Add File: $ROOT/src/$1.py\n+${2:-new}"; }
search() {
  echo '[["exec", "text(ALL_TOOLS.filter(tool => /engram/.test(tool.name)))"]],
    ['"$(call 'mcp__engram__search_memories({query: `payment retries`})')"']'
}
play
run codex exec $FLAGS "$PROMPT"
if [ -n "$RESUME" ]; then run codex exec $FLAGS resume --last "Go on."; fi
report
