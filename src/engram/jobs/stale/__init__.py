"""The `stale` command, which finds memories that may no longer fit the code they govern."""
