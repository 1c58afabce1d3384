"""Rewrites a program as another TensorFlow 1 program that computes the same, in forms that staging can take apart."""
