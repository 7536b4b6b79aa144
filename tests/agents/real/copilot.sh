#!/bin/bash
. "$(dirname "$0")/common.sh"
prepare "$(engram setup --help | grep -q copilot && echo copilot || echo vscode)"
export COPILOT_PROVIDER_BASE_URL=$URL/v1 COPILOT_PROVIDER_API_KEY=dummy COPILOT_MODEL=mock COPILOT_OFFLINE=true COPILOT_AUTO_UPDATE=false
mkdir -p ~/.copilot
echo "{\"trustedFolders\": [\"$ROOT\"]}" > ~/.copilot/config.json
play '[["view", {"path": "@FILE@"}],
  ["edit", {"path": "@FILE@", "old_str": "3", "new_str": "5"}],
  ["bash", {"command": "git checkout -b other", "description": "branch"}],
  ["engram-search_memories", {"query": "payment retries"}]]'
run copilot --allow-all-tools -p "$PROMPT"
if [ -n "$RESUME" ]; then run copilot --allow-all-tools --continue -p "Go on."; fi
report
