"""Validated settings, one module per subject. Flags and the keys of config files are their fields."""
