"""Decides which statements run once and which run at each step, and how the steps are put together."""
