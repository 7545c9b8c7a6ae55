"""A task is a model with its batches, losses and validation metrics."""
