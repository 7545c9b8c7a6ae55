"""Keras layers and ops that the model families share."""
