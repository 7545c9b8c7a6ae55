"""What `finetune` fits after training, so that an export knows when to say `uncertain`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True)
class Calibration:
    """The defaults change no score and refuse no text.

    Args:
        scales: The factor on each branch's logits, which are then summed.
        biases: Added to that sum; one for each class.
        min_confidences: For each class, the probability that its verdict needs.
        is_reliable: Whether the model has shown on held-out rows that it beats chance.
        min_characters: A text with fewer visible characters is too short.
        abstains_on_claims: Whether a single claim is too short as well.
        common_words: The most frequent words of the training text.
        min_common_fraction: A text is out of distribution if those are a smaller fraction of its words.
        token_counts: Each token's count in the training text.
        min_context_gain: A text is also out of distribution if the language model gains less over those counts.
        prior_logits: For each class, the log of its base rate over an equal one. They are added to the logits, but
            `min_confidences` apply to the probabilities without them. Empty if the classes are equally common.
    """

    scales: Sequence[float] = (1.0,)
    biases: Sequence[float] = (0.0,)
    min_confidences: Sequence[float] = ()
    is_reliable: bool = True
    min_characters: int = 0
    abstains_on_claims: bool = False
    common_words: Sequence[str] = ()
    min_common_fraction: float = 0.0
    token_counts: np.ndarray | None = dataclasses.field(default=None, compare=False)
    min_context_gain: float | None = None
    prior_logits: Sequence[float] = ()

    def to_dict(self) -> dict[str, Any]:
        """Returns every field but the token counts, for JSON."""
        return {name: value for name, value in vars(self).items() if name != "token_counts"}
