"""The commands, one to a module.

A module's docstring is the command's help: a summary, then examples. Its optional `add_arguments`
declares the arguments, and its `run` does the work and returns the exit status (None means 0).
`engram --help` imports them all, so they import heavy or optional dependencies only when run.
"""
