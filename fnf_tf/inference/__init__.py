"""Scores articles with a SavedModel. Nothing here knows how one was trained."""
