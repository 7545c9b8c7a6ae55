"""Unlabelled text: documents, Wikipedia dumps, prepared shards and Google's BERT records."""
