"""The stages that the training workflows are composed of."""
