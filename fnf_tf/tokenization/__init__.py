"""Normalising, vocabularies, tokenizers and windows: the text layer that training and serving share."""
