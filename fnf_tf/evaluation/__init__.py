"""Audits, evaluations and their reports. These take articles and a predict function, never a model."""
