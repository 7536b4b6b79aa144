# shellcheck shell=sh
# Shared by the hooks. They are sourced in a subshell by the marked block in git's own hook, or by a
# command in git's config, with the top of the worktree as the current folder.

# Another hook may be a symlink to the file that holds our block. It is not ours to run.
if [ -L "$0" ] && [ "${0##*/}" != "${engram_hook:?}" ] && [ "${0##*/}" != "$engram_hook.legacy" ]; then
	exit 0
fi

# Written by `engram hook install`.
engram_version='' engram_python='' engram_path='' engram_yaml_path='' engram_in_config=''
# shellcheck source=/dev/null
. "${engram_hooks:?}/installed.sh"

# A tracked hook may hold our block too. If this git runs us through its config, once is enough.
case "${engram_route-} $engram_in_config " in
" "*" $engram_hook "*)
	case $(git hook list "$engram_hook" 2>/dev/null) in
	*"disabled	engram-"*) ;;
	*"engram-$engram_hook"*) exit 0 ;;
	esac
	;;
esac

folder=.agents/memories

if [ -n "${GIT_DIR-}" ]; then
	git_dir=$GIT_DIR
	export GIT_WORK_TREE="$PWD"
elif [ -d .git ]; then
	git_dir=.git
else
	git_dir=$(git rev-parse --git-dir) || exit 0
fi
cache=$git_dir/engram.db

# Never one that is in the worktree, or whose place depends on it: a branch could have put it there.
find_on_path() (
	worktree=$(pwd -P) IFS=:
	set -f
	for place in $PATH; do
		case $place in /*) real=$(cd -P "$place" 2>/dev/null && pwd) ;; *) real= ;; esac
		case $real/ in / | "$worktree"/*) continue ;; esac
		[ ! -x "$real/git-engram" ] || { printf '%s' "$real/git-engram" && return; }
	done
	return 1
)

program=
if [ ! -x "$engram_python" ] || [ ! -f "$engram_path/engram/hook_entry.py" ] &&
	! program=$(find_on_path); then
	# One git command runs several hooks, and is the parent of them all.
	warned=
	{ read -r warned <"$git_dir/engram-warned"; } 2>/dev/null
	if [ "$warned" != "$PPID" ]; then
		{ echo "$PPID" >"$git_dir/engram-warned"; } 2>/dev/null
		printf 'engram: not found, so its hooks did nothing; %s, or delete %s\n' \
			"put git-engram on PATH again" "$engram_hooks" >&2
	fi
	exit 0
fi

# -I keeps a branch's own files off the import path. -S saves the time that .pth files take.
run_engram() {
	if [ -n "$program" ]; then
		PYTHONPATH='' "$program" hook run "$@" --for-git
		return
	fi
	"$engram_python" -I -S -c 'import sys
sys.path += sys.argv[1:3]
from engram.hook_entry import main
main(*sys.argv[3:])' "$engram_path" "$engram_yaml_path" "$engram_version" "$@"
}

sync_and_exit() {
	if [ -d "$folder" ] || [ -f "$cache" ]; then run_engram sync; fi
	exit 0
}

# Compares the ids of the folder's two trees, which takes the same time at any size. Git names the
# files that differ while Python starts.
sync_if_different() {
	[ -f "$cache" ] || sync_and_exit
	trees=$(
		git cat-file --batch-check='%(objectname)' 2>/dev/null <<-END
			$1:$folder
			$2:$folder
		END
	)
	newline='
'
	second=${trees#*"$newline"}
	case $trees in
	"$second$newline$second" | *missing*missing) ;;
	*missing*) sync_and_exit ;;
	*)
		git diff-tree -z --name-only "${trees%"$newline"*}" "$second" 2>/dev/null | run_engram sync-named
		exit 0
		;;
	esac
}

# Takes a commit, or nothing for HEAD, which may be unborn.
# shellcheck disable=SC2120
staged_same_as() {
	git diff --cached --quiet --no-ext-diff --no-textconv --no-renames "$@" -- "$folder" 2>/dev/null
}

# Exits with 10 for bad memories, the one status on which the block refuses the commit.
check_staged() {
	[ -d .agents ] && [ ! -L .agents ] || folder=.agents
	staged_same_as || run_engram check
}

is_replaying() {
	[ -d "$git_dir/rebase-merge" ] || [ -d "$git_dir/rebase-apply" ]
}
