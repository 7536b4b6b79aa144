"""Architecture decision records, turned into memories."""
