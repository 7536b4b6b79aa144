# Both always run: file lists leave out deletions, and what a merge brings in without conflict.
- id: engram-check
  name: engram check
  description: Refuse duplicate ids, invalid memory files, cycles and secrets, in a commit or a push.
  entry: git-engram hook run check
  language: python
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"
- id: engram-sync
  name: engram sync
  description: Bring the worktree's memory cache up to date.
  entry: git-engram hook run sync
  language: python
  stages: [post-checkout, post-merge, post-rewrite]
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "3.2.0"
