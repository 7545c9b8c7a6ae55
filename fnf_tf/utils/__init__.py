"""Atomic file access, errors, and the paths of bundled files."""
