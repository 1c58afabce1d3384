"""Runs inside the user's interpreters, so it keeps to Python 3.7 and imports nothing else of migrator."""
