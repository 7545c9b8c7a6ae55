import dataclasses

import numpy as np
import tensorflow as tf

from fnf_tf import Detector
from fnf_tf.exporting.saved_model import write_saved_model
from fnf_tf.models.bert.config import BertConfig
from fnf_tf.models.multitask_model import build_model
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.weights import read_weights
from fnf_tf.tokenization.vocabulary import SPECIAL_TOKENS, Vocabulary
from fnf_tf.utils.files import Path
from tests.serving_checks import assert_servable
from tests.support import randomize_weights


def test_a_long_article_scores_the_weighted_mean_of_its_windows(tmp_path):
    config = BertConfig(hidden_dim=8, num_layers=1, num_heads=1, intermediate_dim=8, max_length=8)
    vocabulary = Vocabulary((*SPECIAL_TOKENS, *"abcdefg"), "bert", lower_case=True, strip_accents=True)
    stored = StoredModel(config, vocabulary, {}, ("x", "y", "z"), sequence_length=8)
    model = randomize_weights(build_model(stored))
    write_saved_model(
        dataclasses.replace(stored, weights=read_weights(model.get_named_weights())), Path(tmp_path / "1")
    )
    assert_servable(tmp_path / "1")

    # More windows than the export runs at once, and a short one at the end.
    token_ids = np.random.default_rng(0).integers(5, 12, 6 * 20 + 2)
    expected = 0
    for window in np.split(token_ids, range(6, len(token_ids), 6)):
        row = np.array([[2, *window, 3]], np.int32)
        logits = model({"input_ids": row, "input_mask": np.ones_like(row)})["class_logits"][0]
        expected += logits * len(window) / len(token_ids)
    (prediction,) = Detector.load(tmp_path).predict([" ".join(vocabulary.tokens[index].upper() for index in token_ids)])
    np.testing.assert_allclose(list(prediction.probabilities.values()), tf.nn.softmax(expected), atol=1e-6)
