"""The memory file: its name, its syntax, and how a new one gets its id."""
