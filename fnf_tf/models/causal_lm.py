"""A Keras language model that predicts the next token, and generates text."""

import itertools
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from fnf_tf.models.language_model_task import LanguageModelTask
from fnf_tf.models.preprocessor import Preprocessor
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.detokenizer import detokenize
from fnf_tf.tokenization.vocabulary import PAD, SEP
from fnf_tf.utils.errors import UserError


@keras.saving.register_keras_serializable("fnf_tf")
class CausalLM(LanguageModelTask):
    """GPT-2 or the AWD-LSTM with its language-model head. Each text starts with the document separator.

    Args:
        backbone: A causal `Backbone`.
        preprocessor: The `Preprocessor` for its vocabulary.

    Example:
        >>> CausalLM.from_preset("gpt2_small").generate("Ayon sa", max_length=16)
    """

    is_causal = True
    _predict_next: Any = None

    def compile(self, *args: Any, sampler: Any = "top_k", **kwargs: Any) -> None:
        """As `keras.Model.compile`, with the default `sampler` of `generate`."""
        super().compile(*args, **kwargs)
        # In a closure, so that Keras does not track a sampler's seed as one of the model's variables.
        self._get_default_sampler = lambda: sampler

    def generate(
        self,
        inputs: str | Sequence[str],
        max_length: int | None = None,
        sampler: Any = None,
        strip_prompt: bool = False,
    ) -> Any:
        """Continues each prompt, until the document separator or `max_length`.

        Args:
            inputs: A prompt, or a sequence of them.
            max_length: The most tokens in a result, with its prompt. Defaults to the sequence length.
            sampler: A `keras_hub.samplers.Sampler`, or its name, such as "greedy". Defaults to that of `compile`.
            strip_prompt: Whether to return only the new text.

        Returns:
            A string for a string, and otherwise a list.
        """
        # This import takes seconds, which nothing else needs.
        import keras_hub

        encoder, prompts = self.preprocessor.encoder, [inputs] if isinstance(inputs, str) else list(inputs)
        if not prompts:
            return []
        max_length = max_length or encoder.sequence_length
        if max_length > getattr(self.backbone.config, "max_length", max_length):
            limit = self.backbone.config.max_length
            raise UserError(f"max_length={max_length} exceeds the model's max_length={limit}. Pass {limit} or less.")
        tokens = encoder.tokenizer(tf.constant(prompts, tf.string))
        lengths = tokens.row_lengths().numpy()
        if lengths.max() > max_length:
            raise UserError(f"A prompt has {lengths.max()} tokens, which exceeds max_length={max_length}. Raise it.")

        separator_id = encoder.frame.start_id
        # Not the padding id: in GPT-2's own vocabulary that is the separator, which would stop the sampler at once.
        padded = tokens.to_tensor(int(separator_id == 0), shape=[len(prompts), max_length])
        generated = keras_hub.samplers.get(sampler or self._get_default_sampler())(
            next=lambda token_ids, cache, index: (self._compute_next_logits(token_ids[:, :index]), None, cache),
            prompt=tf.pad(padded, [[0, 0], [1, 0]], constant_values=separator_id),
            index=int(lengths.min()) + 1,
            mask=tf.sequence_mask(lengths + 1, max_length + 1),
            stop_token_ids=[separator_id],
        )
        results = []
        for prompt, length, token_ids in zip(prompts, lengths, np.asarray(generated), strict=True):
            text = detokenize(
                encoder.vocabulary, itertools.takewhile(separator_id.__ne__, token_ids[length + 1 :].tolist())
            )
            text = text if prompt and not prompt[-1].isspace() else text.lstrip()
            results.append(text if strip_prompt else prompt + text)
        return results[0] if isinstance(inputs, str) else results

    @classmethod
    def _load_preprocessor(cls, stored: StoredModel, sequence_length: int | None) -> Preprocessor:
        assert stored.vocabulary
        frame = (stored.vocabulary.get_special_id(SEP), None, stored.vocabulary.get_special_id(PAD))
        return Preprocessor.from_preset(stored, sequence_length, frame=frame, text_cleaner=None)

    def _compute_next_logits(self, token_ids: tf.Tensor) -> tf.Tensor:
        """Runs the whole prefix again for each token, in one graph for all shapes."""

        def predict_next(token_ids: tf.Tensor) -> tf.Tensor:
            features = {"input_ids": token_ids, "input_mask": tf.ones_like(token_ids)}
            last_position = tf.fill([tf.shape(token_ids)[0], 1], tf.shape(token_ids)[1] - 1)
            hidden = self.multitask_model.encode(features, output_positions=[last_position]).hidden
            return self.multitask_model.predict_tokens(hidden[:, -1]) + self._create_special_token_bias(allowed=(SEP,))

        if self._predict_next is None:
            self._predict_next = tf.function(predict_next, [tf.TensorSpec([None, None], tf.int32)], autograph=False)
        return self._predict_next(token_ids)
