"""Turns results into text. Nothing here prints."""
