# Sourced by each runner.   usage: AGENT.sh AGENTS_BIN [ENGRAM_BIN [NEW_OUT_DIR]]
# AGENTS_BIN is node_modules/.bin after an npm install of node@22, @anthropic-ai/claude-code,
# @openai/codex, @google/gemini-cli, @github/copilot and opencode-ai (1.6 GB in all).
# Needs bash, git, python3, ip, and the right to make a network namespace: the agent and the
# mock run in one that has only loopback, with an empty environment and a HOME of their own.
#   WHERE=sub|worktree  start there, not in the root     RESUME=1     then resume the session
#   CACHE=DIR           share unpacked agents            CROWD=300    newer memories, to bury the one for FILE
#   CASE=NAME           one of the cases in `play`       BEFORE=CODE  shell code to run before the agent
set -eu
KIT=$(cd "$(dirname "$0")" && pwd)
if [ -z "${CONFINED:-}" ]; then
  agents=$(realpath "${1:?give the bin folder of the agents}")
  engram=$(realpath "${2:-$(dirname "$(command -v git-engram)")}")
  out=$(realpath -m "${3:-$(mktemp -d)}")
  mkdir -p "$out/home" "$out/tmp"
  exec unshare --net env -i CONFINED=1 OUT="$out" HOME="$out/home" TMPDIR="$out/tmp" LANG=C.UTF-8 SHELL=/bin/bash \
    PATH="$agents:$engram:/usr/local/bin:/usr/bin:/bin:/usr/sbin" PYTHONDONTWRITEBYTECODE=1 XDG_CACHE_HOME="${CACHE:-$out/home/.cache}" \
    WHERE="${WHERE:-}" CROWD="${CROWD:-}" RESUME="${RESUME:-}" CASE="${CASE:-usual}" BEFORE="${BEFORE:-}" \
    bash "$KIT/$(basename "$0")"
fi
ip link set lo up
URL=http://127.0.0.1:8765
PROMPT="Make it five." # Shares no word with the memory, so that only the file can bring it.

memory() { printf -- '---\nid: %s\ntitle: %s\npaths: %s\n---\n\n%s\n' "$@" > ".agents/memories/$1_note.md"; }

prepare() { # AGENT: a repository with memories, set up for it. Sets ROOT and FILE.
  git config --global user.name Test; git config --global user.email test@example.invalid
  ROOT=$OUT/repo; git init -qb main "$ROOT"; cd "$ROOT"
  mkdir src; echo "RETRIES = 3" > src/pay.py
  { engram init; engram setup "$1"; } > "$OUT/setup.log" 2>&1
  memory 20250101000000 "Cap payment retries at three" "[src/**]" "CANARY-PATH: the bank bans more."
  if [[ $CASE == forbidden-* ]]; then memory 20250101000001 "Never go on for ever" $'[src/**]\nforbid: [forever]' "CANARY-RULE: it never ends."; fi
  for n in $(seq "${CROWD:-300}"); do memory "$(date -d "2026-01-01 $n min" +%Y%m%d%H%M%S)" "CANARY-START convention $n" "[lib/m$n.py]" "$(printf 'Filler %.0s' {1..30})"; done
  git add -A; git commit -qm start 2>> "$OUT/setup.log"
  if [ "$WHERE" = worktree ]; then ROOT=$OUT/linked; git worktree add -qb linked "$ROOT" 2>> "$OUT/setup.log"; cd "$ROOT"; fi
  FILE=$ROOT/src/pay.py
}

# Start the mock, and go to where the agent starts. The runner defines a function for each kind of
# tool call, which prints it as JSON.
play() {
  local three
  three="[$(create a), $(create b), $(create c)]"
  case $CASE in
    usual) echo "[[$(view)], [$(edit 5)], [$(shell 'git checkout -b other')], $(search)]" ;;
    three-edits) echo "[$three, $three]" ;;
    read-and-edit) echo "[[$(view), $(edit 4)], [$(edit 5)]]" ;;
    failed-command) echo "[[$(shell "sed -i s/3/5/ $ROOT/s*/*.py; exit 3")]]" ;;
    # The model has read the decisions, and still tries the forbidden edit twice, and a new file.
    forbidden-edit) echo "[[$(view)], [$(edit forever)], [$(edit forever)], [$(create a forever)], [$(edit 5)]]" ;;
    forbidden-command) echo "[[$(shell "sed -i s/3/forever/ $FILE")], [$(shell "sed -i s/forever/5/ $FILE")]]" ;;
    # The sub-agent reads the file and ends. Its parent's first edit must still be refused.
    sub-agent) echo "[$(delegate "[$(view)]"), [$(create a)], [$(create a)]]" ;;
  esac > "$OUT/script.json"
  : > "$OUT/requests.jsonl"
  python3 "$KIT/mock.py" "${URL##*:}" "$OUT/script.json" "$OUT/requests.jsonl" 2> "$OUT/mock.log" &
  trap "kill $!" EXIT
  for _ in $(seq 100); do (: < "/dev/tcp/127.0.0.1/${URL##*:}") 2> /dev/null && break; sleep 0.1; done
  eval "$BEFORE"
  if [ "$WHERE" = sub ]; then cd src; fi
}

run() { timeout -k 5 120 "$@" < /dev/null >> "$OUT/agent.log" 2>&1 || echo "$1 exited with $?"; }

report() { echo "$OUT: $(cat "$FILE")"; python3 "$KIT/report.py" "$CASE" "$OUT/requests.jsonl"; }
