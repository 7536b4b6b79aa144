"""The SQLite tables behind a cache, and the only code that speaks SQL."""
