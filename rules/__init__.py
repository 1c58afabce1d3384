"""Rules: one module per TensorFlow 1 idea."""
