#!/bin/bash
. "$(dirname "$0")/common.sh"
prepare gemini
export GOOGLE_GEMINI_BASE_URL=$URL GEMINI_API_KEY=dummy GEMINI_CLI_NO_RELAUNCH=true
mkdir -p ~/.gemini
echo '{"security": {"auth": {"selectedType": "gemini-api-key"}}, "telemetry": {"enabled": false},
  "privacy": {"usageStatisticsEnabled": false},
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}' > ~/.gemini/settings.json
echo "{\"$ROOT\": \"TRUST_FOLDER\"}" > ~/.gemini/trustedFolders.json
MODE=yolo # BEFORE=MODE=default shows what the project's own config allows.
view() { echo '["read_file", {"file_path": "'"$FILE"'"}]'; }
edit() { echo '["replace", {"file_path": "'"$FILE"'", "instruction": "raise", "old_string": "3", "new_string": "'"$1"'"}]'; }
create() { echo '["write_file", {"file_path": "'"$ROOT/src/$1.py"'", "content": "'"${2:-new}"'"}]'; }
shell() { echo '["run_shell_command", {"command": "'"$1"'"}]'; }
search() { echo '[["mcp_engram_search_memories", {"query": "payment retries"}]]'; }
delegate() {
  echo '[["invoke_agent", {"agent_name": "codebase_investigator", "prompt": "Look."}]], '"$1"', [], []'
}
play
agent() { run gemini -m gemini-2.5-pro --approval-mode $MODE "$@"; }
agent -p "$PROMPT"
if [ -n "$RESUME" ]; then agent --resume latest -p "Go on."; fi
report
