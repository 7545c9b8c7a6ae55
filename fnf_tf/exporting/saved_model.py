"""Writes a trained model as a SavedModel that takes raw strings and holds all that decides a verdict."""

import dataclasses
import json
from collections.abc import Mapping

import tensorflow as tf

from fnf_tf.config.constants import MAX_ARTICLE_BYTES, MAX_LOGITS_ARTICLES
from fnf_tf.exporting.explanations import explain_scores
from fnf_tf.exporting.raw_scores import ScoreExtractor
from fnf_tf.exporting.trainable import write_trainable_form
from fnf_tf.exporting.verdicts import combine_logits, compute_verdicts
from fnf_tf.exporting.warmup import write_warmup
from fnf_tf.models.storage import StoredModel
from fnf_tf.utils import files
from fnf_tf.utils.files import Path

_TEXT = tf.TensorSpec([None], tf.string, name="text")


def write_saved_model(
    model: StoredModel,
    directory: Path,
    extra_files: Mapping[str, Path] | None = None,
    extractor: ScoreExtractor | None = None,
) -> None:
    """Exports a detector. The directory appears whole or not at all.

    Args:
        model: The calibrated classifier.
        directory: The version's directory.
        extra_files: Files for `assets.extra`, by their names there.
        extractor: The model's extractor, if it has been traced already.
    """
    extractor, calibration = extractor or ScoreExtractor(model), model.calibration

    def compute_default_outputs(text: tf.Tensor) -> dict[str, tf.Tensor]:
        text, is_too_long = _clear_long_texts(text)
        return compute_verdicts(extractor(text), is_too_long, calibration, model.classes)

    def compute_explanations(text: tf.Tensor) -> dict[str, tf.Tensor]:
        text, is_too_long = _clear_long_texts(text)
        scores = extractor(text)
        passages = explain_scores(
            lambda ablated: combine_logits(extractor(ablated, with_context_gain=False), calibration),
            text,
            combine_logits(scores, calibration),
        )
        return {**compute_verdicts(scores, is_too_long, calibration, model.classes), **passages}

    def compute_logits(text: tf.Tensor) -> dict[str, tf.Tensor]:
        # Each article's lm_logits take megabytes.
        message = f"The logits signature takes at most {MAX_LOGITS_ARTICLES} articles."
        with tf.control_dependencies([tf.debugging.Assert(tf.size(text) <= MAX_LOGITS_ARTICLES, [message])]):
            return extractor.run_heads(tf.strings.substr(text, 0, MAX_ARTICLE_BYTES))

    def get_metadata(text: tf.Tensor) -> dict[str, tf.Tensor]:
        # A signature with a row for each input reaches the clients of TensorFlow Serving, which assets.extra does not.
        metadata = {**dataclasses.asdict(model.metadata), "abstains_on_claims": calibration.abstains_on_claims}
        return {"metadata": tf.fill(tf.shape(text), json.dumps(metadata))}

    functions = {
        "serving_default": compute_default_outputs,
        "explain": compute_explanations,
        "logits": compute_logits,
        "metadata": get_metadata,
    }
    signatures = {
        name: tf.function(function, autograph=False).get_concrete_function(_TEXT)
        for name, function in functions.items()
    }
    root = tf.Module()
    root.weights = extractor.variables
    with files.stage_directory(directory) as staged:
        save_options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
        tf.saved_model.save(root, str(staged), signatures, save_options)
        write_trainable_form(model, extractor.weight_names, staged)
        write_warmup(staged / files.EXTRAS, " ".join(calibration.common_words))
        for name, path in (extra_files or {}).items():
            files.write_atomically(staged / files.EXTRAS / name, path.read_bytes())


def _clear_long_texts(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """A reason and not an assertion: a server may have merged other clients' articles into this batch."""
    is_too_long = tf.strings.length(text) > MAX_ARTICLE_BYTES
    return tf.where(is_too_long, "", text), is_too_long
