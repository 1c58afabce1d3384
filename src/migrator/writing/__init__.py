"""Writes the functions that a plan calls for: sections, steps, and the calls that replace runs."""
