"""The `suggest` command: leads from which a person or an agent can fill the store."""
