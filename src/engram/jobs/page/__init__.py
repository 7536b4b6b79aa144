"""The `page` command: one HTML file in which to browse the decisions."""
