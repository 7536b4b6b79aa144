"""What a memory is: its file, its id, the paths that it governs, its lineage and its findings."""
