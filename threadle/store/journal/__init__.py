"""The journal: one SQLite file, and the only record of runs."""
