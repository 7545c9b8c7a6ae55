"""The serving graph, and the SavedModel that holds it."""
