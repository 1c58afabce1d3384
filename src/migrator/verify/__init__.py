"""Runs a program and its port, and compares them. The only part of migrator that runs the user's code."""
