"""Imports every public model, which registers it for `keras.models.load_model`."""

from fnf_tf.models.backbone import Backbone
from fnf_tf.models.causal_lm import CausalLM
from fnf_tf.models.masked_lm import MaskedLM
from fnf_tf.models.preprocessor import Preprocessor
from fnf_tf.models.registry import FAMILIES
from fnf_tf.models.text_classifier import TextClassifier

__all__ = ["Backbone", "CausalLM", "MaskedLM", "Preprocessor", "TextClassifier"]

for _family in FAMILIES.values():
    _family.load_backbone_class()
