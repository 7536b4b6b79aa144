"""The `import` command, which turns a team's decision records and agents' rules into memories."""
