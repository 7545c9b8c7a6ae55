"""Cleaned strings to one branch's outputs, in the graph."""

import tensorflow as tf

from fnf_tf.data.pipelines.batches import Features
from fnf_tf.exporting.ood_scores import ContextGain
from fnf_tf.models.multitask_model import LanguageModel, build_model
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.window_encoder import WindowEncoder


class BranchScorer:
    """Builds a stored model anew, so it has none of training's strategy, bfloat16 or XLA.

    Args:
        stored: One branch. It computes the context gain if its calibration has token counts.
    """

    def __init__(self, stored: StoredModel) -> None:
        self.model = build_model(stored)
        self._encoder, self._context_gain = None, None
        if vocabulary := stored.vocabulary:
            frame = self.model.backbone.create_frame(vocabulary)
            self._encoder = WindowEncoder(vocabulary, frame, stored.sequence_length)
            if stored.calibration.token_counts is not None:
                self._context_gain = ContextGain(self.model, vocabulary, stored.calibration.token_counts)

    def score_texts(self, text: tf.Tensor, with_context_gain: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns logits of shape `(batch_size, num_classes)`, and each text's context gain or 0."""
        if not self._encoder:
            return self.model(text), tf.zeros(tf.shape(text))
        if not (context_gain := self._context_gain):
            return self._encoder.classify_articles(text, self.model), tf.zeros(tf.shape(text))

        def score_chunk(features: Features, is_first: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            input_mask, targets = features["input_mask"], context_gain.select_targets(features)
            positions = [self.model.find_class_positions(input_mask), *context_gain.get_output_positions(targets)]
            hidden = self.model.encode(features, output_positions=positions).hidden
            rows = tf.where(is_first & with_context_gain)
            first_windows = tf.nest.map_structure(
                lambda values: tf.gather(values, rows[:, 0]), (features, hidden, targets)
            )
            gains = tf.scatter_nd(rows, context_gain.compute_gain(*first_windows), tf.shape(is_first, tf.int64))
            return self.model.classify(hidden, input_mask)[:, 0], gains

        return self._encoder.score_articles(text, self.model.num_classes, score_chunk)

    def run_heads(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        """Returns the outputs of the `logits` signature, for each text's first window."""
        if not self._encoder:
            return {"class_logits": self.model(text)}
        features = self._encoder.encode_windows(text)
        outputs = dict(self.model(features))
        if isinstance(self.model, LanguageModel):
            outputs.update(token_ids=features["input_ids"], mask=features["input_mask"])
        return outputs
