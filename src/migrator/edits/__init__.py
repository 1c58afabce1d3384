"""Edits to source text. What no edit touches keeps its bytes."""
