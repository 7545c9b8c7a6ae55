"""Creates a sublayer's weights inside its parent's `build`."""

import keras


def build_layer(layer: keras.Layer, input_dim: int | None = None) -> keras.Layer:
    """Builds `layer` now, so that its variables' paths, which key stored weights, start with its parent's."""
    layer.build((None, input_dim))
    return layer
