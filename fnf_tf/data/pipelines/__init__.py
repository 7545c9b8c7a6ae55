"""tf.data input pipelines: packing, masking and sentence pairs."""
