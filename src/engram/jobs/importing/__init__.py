"""The `import` command: adding a team's records to `sources.txt`, or copying them as memories."""
