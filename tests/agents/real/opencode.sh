#!/bin/bash
. "$(dirname "$0")/common.sh"
prepare opencode
export OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_LSP_DOWNLOAD=1 \
  OPENCODE_DISABLE_DEFAULT_PLUGINS=1 npm_config_offline=true
mkdir -p ~/.config/opencode
cat > ~/.config/opencode/opencode.json <<JSON
{"model": "mock/mock", "enabled_providers": ["mock"], "share": "disabled", "autoupdate": false,
 "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "$URL/v1", "apiKey": "dummy"},
   "models": {"mock": {"limit": {"context": 200000, "output": 8000}}}}}}
JSON
view() { echo '["read", {"filePath": "'"$FILE"'"}]'; }
edit() { echo '["edit", {"filePath": "'"$FILE"'", "oldString": "3", "newString": "'"$1"'"}]'; }
create() { echo '["write", {"filePath": "'"$ROOT/src/$1.py"'", "content": "'"${2:-new}"'"}]'; }
shell() { echo '["bash", {"command": "'"$1"'", "description": "Run"}]'; }
search() { echo '[["engram_search_memories", {"query": "payment retries"}]]'; }
delegate() { echo '[["task", {"subagent_type": "general", "description": "Look", "prompt": "Look."}]], '"$1"', []'; }
play
run opencode run "$PROMPT"
if [ -n "$RESUME" ]; then run opencode run --continue "Go on."; fi
report
