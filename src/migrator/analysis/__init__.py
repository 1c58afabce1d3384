"""Abstract interpretation of a program: which values are TensorFlow 1's, and where they flow."""
