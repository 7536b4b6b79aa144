"""What a memory is: its file, its id, its scope, its lineage and its faults."""
