"""Users' files, splits, prepared corpora and the batches made from them."""
