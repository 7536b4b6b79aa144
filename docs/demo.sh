#!/bin/sh
# A tour of engram in a throwaway repository. `make demo` runs it.
set -eu

scratch=$(mktemp -d)
trap 'engram watch --stop >/dev/null; cd /; rm -rf "$scratch"' EXIT
cd "$scratch"
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
git init -q -b main
git config user.name Demo
git config user.email demo@example.com

step() { printf '\n# %s\n' "$1"; }
run() {
	printf '$ %s\n' "$1"
	eval "$1"
}

step 'Set up, and record a decision'
run 'engram init'
run 'engram new "Send webhooks inline" --topics billing --body "Simple, and the volume is low."'
run 'git add -A && git commit -qm "Send webhooks inline"'
first=$(basename .agents/memories/*.md)
id=${first%%_*}

step "An agent is about to edit a governed file, and its hook brings the decision unasked"
run 'engram setup claude'
run 'mkdir src && echo "RETRIES = 3" > src/pay.py'
run 'engram new "Cap payment retries at three" --paths "src/**" --body "The bank bans more."'
run 'git add -A && git commit -qm "Cap retries"'
edit='"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"path": "src/pay.py"}'
run "echo '{\"session_id\": \"demo\", $edit}' | engram event claude"

step 'A decision forbids some code, and the commit that adds it is refused'
run 'engram new "Use a logger" --paths "src/**" --forbid "print(" --body "Prints never reach the logs."'
run 'git add -A && git commit -qm "Use a logger"'
run 'echo "print(RETRIES)" >> src/pay.py'
run '! git commit -qam "Show the retries"'
run 'git checkout -q src'

step 'A branch changes its mind, and memories follow the checkout'
run 'git checkout -qb queue'
run "engram new 'Retry webhooks from a queue' --supersedes $id --body 'Inline calls lost events.'"
run 'git add -A && git commit -qm "Queue webhooks"'
run 'engram search how do we send webhooks'
run 'git checkout -q main'
run 'engram search how do we send webhooks'
run 'engram diff main queue'

step 'A duplicate id refuses the commit, and one command repairs it'
run "cp .agents/memories/$first .agents/memories/${id}_copy.md"
run '! { git add -A && git commit -qm "Copy a memory"; }'
run "engram renumber .agents/memories/${id}_copy.md"
run 'git commit -qm "Copy a memory"'

step 'The watcher picks up an edit'
run 'engram watch --daemon'
run "echo 'Revisit at 100 a second.' >> .agents/memories/$first"
tries=0
until grep -q '1 updated' .git/engram/watch.log; do
	[ $((tries += 1)) -lt 100 ]
	sleep 0.1
done
run 'tail -n 1 .git/engram/watch.log'
