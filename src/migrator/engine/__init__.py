"""Runs the rules over a project, and decides what may be written."""
