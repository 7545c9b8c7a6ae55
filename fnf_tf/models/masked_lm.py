"""A Keras language model that predicts masked tokens."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from fnf_tf.models.language_model_task import LanguageModelTask
from fnf_tf.tokenization.detokenizer import detokenize
from fnf_tf.tokenization.vocabulary import MASK
from fnf_tf.utils.errors import UserError


@keras.saving.register_keras_serializable("fnf_tf")
class MaskedLM(LanguageModelTask):
    """BERT with its masked-token head. `fit` masks 15% of the tokens, afresh in each step.

    Args:
        backbone: A bidirectional `Backbone`.
        preprocessor: The `Preprocessor` for its vocabulary.

    Example:
        >>> MaskedLM.from_preset("bert_small").fill_mask("Ayon sa [MASK], walang nasaktan.", top_k=5)
    """

    is_causal = False

    def fill_mask(self, inputs: Any, top_k: int = 5) -> Any:
        """Predicts the token at each "[MASK]". Only this method parses a special token from text.

        Args:
            inputs: A text, or a sequence of them.
            top_k: The number of candidates for each mask.

        Returns:
            For a text with one mask, its candidates, most probable first. Each is a dictionary of the `token` id, its
            text `token_str`, its probability `score`, and the filled `sequence`. Several masks or texts give a list
            of such results.
        """
        if not isinstance(inputs, str):
            return [self.fill_mask(text, top_k) for text in inputs]
        encoder, parts = self.preprocessor.encoder, inputs.split(MASK)
        if len(parts) < 2:
            raise UserError(f"The text has no {MASK}. Put one where a token is to be predicted.")
        if not 0 < top_k <= len(encoder.vocabulary):
            raise UserError(f"top_k={top_k} is out of range. Pass 1 to {len(encoder.vocabulary)}.")
        part_ids, lengths = encoder.tokenizer.encode(parts)
        offsets = np.cumsum(lengths)[:-1]
        masked_ids = np.insert(part_ids, offsets, encoder.vocabulary.get_special_id(MASK))
        token_ids = np.array([[encoder.frame.start_id, *masked_ids, encoder.frame.end_id]], np.int32)
        if token_ids.size > self.backbone.config.max_length:
            limit = self.backbone.config.max_length
            raise UserError(f"The text has {token_ids.size} tokens, and the model's max_length is {limit}. Shorten it.")

        positions = 1 + offsets + np.arange(len(offsets))
        logits = self({"token_ids": token_ids, "output_indexes": np.stack([0 * positions, positions], axis=1)})
        scores, candidate_ids = tf.math.top_k(tf.nn.softmax(logits + self._create_special_token_bias()), top_k)

        def describe_candidate(mask_index: int, token_id: int, score: float) -> dict[str, Any]:
            token = detokenize(encoder.vocabulary, [token_id]).strip()
            sequence = MASK.join(parts[: mask_index + 1]) + token + MASK.join(parts[mask_index + 1 :])
            return {"token": token_id, "token_str": token, "score": score, "sequence": sequence}

        results = [
            [describe_candidate(index, *candidate) for candidate in zip(*row, strict=True)]
            for index, row in enumerate(zip(candidate_ids.numpy().tolist(), scores.numpy().tolist(), strict=True))
        ]
        return results[0] if len(results) == 1 else results
