"""Enforcing rules: finding the forbidden code and files that a change adds."""
