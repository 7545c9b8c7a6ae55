"""Labelled data sets: labels, layouts, splits, duplicates and augmentation."""
