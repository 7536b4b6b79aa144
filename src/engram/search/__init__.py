"""From a question to ranked memories with snippets."""
