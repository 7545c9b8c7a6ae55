"""Reads Hugging Face checkpoints. Each family maps the tensors to its own weights."""
