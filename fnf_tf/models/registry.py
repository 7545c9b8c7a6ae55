"""The one list of model families."""

from fnf_tf.models import awd_lstm, bert, gpt2, ngram, siamese

FAMILIES = {module.FAMILY.name: module.FAMILY for module in (gpt2, bert, awd_lstm, siamese, ngram)}
