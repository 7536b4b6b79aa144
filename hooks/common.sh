# shellcheck shell=sh
# The setup and functions that all of engram's hook scripts share. Each script is sourced in a
# subshell, either by engram's marked block in a git hook or by a command in git's config. The
# current folder is the top of the worktree.

# A different hook may be a symlink to the file that holds engram's block. Do nothing when git
# runs the file under that other name.
if [ -L "$0" ] && [ "${0##*/}" != "${engram_hook:?}" ] && [ "${0##*/}" != "$engram_hook.legacy" ]; then
	exit 0
fi

# `engram hook install` writes installed.sh, which sets these variables to say where engram is.
engram_version='' engram_python='' engram_path='' engram_yaml_path='' engram_in_config=''
# shellcheck source=/dev/null
. "${engram_hooks:?}/installed.sh"

# A tracked hook may hold engram's block while git's config calls engram too. If this run came from
# the block, and this git also runs the config's command, stop so that the work is done only once.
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
newline='
'

# Every sync saves the paths that sources.txt lists here, so no script parses that untrusted file.
listed=
if [ -f "$git_dir/engram-sources" ]; then
	while IFS= read -r path; do listed=$listed$path$newline; done <"$git_dir/engram-sources"
fi

# Prints the path of git-engram on PATH, or fails if there is none. Relative entries of PATH and
# folders in the worktree are skipped, since a branch could have put a program there.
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

# If the engram that installed the hooks is gone, use one on PATH. Failing that, warn and stop.
program=
if [ ! -x "$engram_python" ] || [ ! -f "$engram_path/engram/hook_entry.py" ] &&
	! program=$(find_on_path); then
	# One git command runs several hooks and is the parent of them all, so warn once per parent.
	warned=
	{ read -r warned <"$git_dir/engram-warned"; } 2>/dev/null
	if [ "$warned" != "$PPID" ]; then
		{ echo "$PPID" >"$git_dir/engram-warned"; } 2>/dev/null
		printf 'engram: not found, so its hooks did nothing; %s, or delete %s\n' \
			"put git-engram on PATH again" "$engram_hooks" >&2
	fi
	exit 0
fi

# Runs engram's hook entry point with the given arguments. Python's -I keeps a branch's own files
# off the import path, and -S saves the time that .pth files take.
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

# Syncs the whole cache, unless there are neither memories nor a cache, and ends the hook.
sync_and_exit() {
	if [ -d "$folder" ] || [ -f "$cache" ]; then run_engram sync; fi
	exit 0
}

# Sets `trees` to the id of each listed path and then of the memories folder, in each of the commits
# in the arguments, one to a line. For a path that a commit lacks, the line ends in "missing".
find_trees() {
	questions='' rest=$listed$folder$newline
	while [ -n "$rest" ]; do
		path=${rest%%"$newline"*} rest=${rest#*"$newline"}
		[ "$path" != . ] || path=
		for commit; do questions=$questions$commit:$path$newline; done
	done
	trees=$(
		git cat-file --batch-check='%(objectname)' 2>/dev/null <<-END
			${questions%"$newline"}
		END
	)
}

# Syncs and ends the hook if the memories folder or a listed path differs between the commits $1 and
# $2, or if there is no cache yet. Otherwise it returns. It compares the ids of their trees, which
# takes the same time at any size. Git then lists the memories that differ while Python starts.
sync_if_different() {
	[ -f "$cache" ] || sync_and_exit
	find_trees "$1" "$2"
	# Each answer but the last two is about a listed path.
	while :; do
		first=${trees%%"$newline"*} trees=${trees#*"$newline"}
		second=${trees%%"$newline"*}
		[ "$second" != "$trees" ] || break
		trees=${trees#*"$newline"}
		case "$first $second" in "$second $second" | *" missing "*" missing") ;; *) sync_and_exit ;; esac
	done
	case "$first $second" in
	"$second $second" | *missing*missing) ;;
	*missing*) sync_and_exit ;;
	*)
		git diff-tree -z --name-only "$first" "$second" 2>/dev/null | run_engram sync-named
		exit 0
		;;
	esac
}

# Runs the git command in the arguments, limited to the memories folder and the listed paths.
git_on_decisions() {
	set -- "$@" -- "$folder"
	rest=$listed
	while [ -n "$rest" ]; do
		set -- "$@" "${rest%%"$newline"*}"
		rest=${rest#*"$newline"}
	done
	GIT_NO_LAZY_FETCH=1 git --literal-pathspecs "$@" 2>/dev/null
}

# Succeeds if the staged memories and records are the same as those in the commit $1. With no
# argument it compares with HEAD, which also works on a branch that has no commit yet.
# shellcheck disable=SC2120
staged_same_as() {
	git_on_decisions diff --cached --quiet --no-ext-diff --no-textconv --no-renames "$@"
}

# Fails if no decision has a `forbid` key. The files on disk are searched as well as the staged
# ones, which a filter may have encrypted.
may_have_rules() {
	for where in --cached --no-cached; do
		git_on_decisions grep "$where" -qiE "forbid([-_]files)?[\"'[:blank:]]*[:=]"
		[ $? = 1 ] || return 0
	done
	return 1
}

# Checks the staged memories if they differ from HEAD's, and the staged code if there are rules. The
# status is 10 for a fault, which is the only status on which engram's block refuses the commit.
check_staged() {
	[ -d .agents ] && [ ! -L .agents ] || folder=.agents
	# If the list has changed since the last sync, it is not known here where the records are.
	# shellcheck disable=SC3013 # -nt is in POSIX since 2024, and in every shell before.
	if [ "$folder/sources.txt" -nt "$cache" ] || ! staged_same_as; then
		run_engram check
		return
	fi
	# engram-rules says whether the decisions in these trees have rules; see enforcement/commit.py.
	find_trees HEAD
	key=$engram_version rest=$trees$newline saved=''
	while [ -n "$rest" ]; do key="$key ${rest%%"$newline"*}" rest=${rest#*"$newline"}; done
	{ IFS= read -r saved <"$git_dir/engram-rules"; } 2>/dev/null
	if [ "$saved" = "none $key" ]; then
		return 0
	elif [ "$saved" = "rules $key" ] || may_have_rules; then
		run_engram rules "$key"
	else
		{ printf '%s\n' "none $key" >"$git_dir/engram-rules"; } 2>/dev/null
		return 0
	fi
}

# Succeeds while a rebase or `git am` is in progress.
is_replaying() {
	[ -d "$git_dir/rebase-merge" ] || [ -d "$git_dir/rebase-apply" ]
}
