#!/bin/bash
. "$(dirname "$0")/common.sh"
prepare claude
export ANTHROPIC_BASE_URL=$URL ANTHROPIC_API_KEY=dummy \
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_TELEMETRY=1 DISABLE_AUTOUPDATER=1 DISABLE_ERROR_REPORTING=1
echo "{\"projects\": {\"$OUT/repo\": {\"hasTrustDialogAccepted\": true}}}" > ~/.claude.json
# BEFORE=ALLOW=Read shows what the project's own config allows.
ALLOW="Read,Edit,Write,Bash,Agent,mcp__engram"
view() { echo '["Read", {"file_path": "'"$FILE"'"}]'; }
edit() { echo '["Edit", {"file_path": "'"$FILE"'", "old_string": "3", "new_string": "'"$1"'"}]'; }
create() { echo '["Write", {"file_path": "'"$ROOT/src/$1.py"'", "content": "'"${2:-new}"'"}]'; }
shell() { echo '["Bash", {"command": "'"$1"'"}]'; }
search() {
  echo '[["ToolSearch", {"query": "select:mcp__engram__search_memories"}]],
    [["mcp__engram__search_memories", {"query": "payment retries"}]]'
}
delegate() { echo '[["Agent", {"description": "Look", "prompt": "Look.", "run_in_background": false}]], '"$1"', []'; }
play
agent() { run claude -p "$@" --permission-mode default --allowedTools "$ALLOW"; }
agent "$PROMPT"
if [ -n "$RESUME" ]; then agent "Go on." --continue; agent /compact --continue; agent "And on." --continue; fi
report
