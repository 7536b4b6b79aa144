"""A team's existing records, turned into memories."""
