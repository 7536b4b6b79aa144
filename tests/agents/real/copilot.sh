#!/bin/bash
. "$(dirname "$0")/common.sh"
prepare copilot
export COPILOT_PROVIDER_BASE_URL=$URL/v1 COPILOT_PROVIDER_API_KEY=dummy COPILOT_MODEL=mock COPILOT_OFFLINE=true COPILOT_AUTO_UPDATE=false
mkdir -p ~/.copilot
echo "{\"trustedFolders\": [\"$ROOT\"]}" > ~/.copilot/config.json
view() { echo '["view", {"path": "'"$FILE"'"}]'; }
edit() { echo '["edit", {"path": "'"$FILE"'", "old_str": "3", "new_str": "'"$1"'"}]'; }
create() { echo '["create", {"path": "'"$ROOT/src/$1.py"'", "file_text": "'"${2:-new}"'"}]'; }
shell() { echo '["bash", {"command": "'"$1"'", "description": "Run"}]'; }
search() { echo '[["engram-search_memories", {"query": "payment retries"}]]'; }
delegate() {
  echo '[["task", {"agent_type": "general-purpose", "name": "look", "description": "Look", "prompt": "Look."}]], '"$1"', []'
}
play
run copilot --allow-all-tools -p "$PROMPT"
if [ -n "$RESUME" ]; then run copilot --allow-all-tools --continue -p "Go on."; fi
report
