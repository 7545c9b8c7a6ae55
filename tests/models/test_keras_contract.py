"""What a Keras user expects of a model, for every family."""

import dataclasses
import subprocess
import sys

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from fnf_tf import UserError, experiments, models
from fnf_tf.models.multitask_model import build_model
from fnf_tf.models.registry import FAMILIES
from fnf_tf.models.storage import StoredModel
from fnf_tf.models.weights import read_weights
from fnf_tf.utils.files import Path
from tests.support import ROOT, SAMPLE, read_sample_rows

pytestmark = pytest.mark.filterwarnings("error:Gradients do not exist")
ROWS = sorted(read_sample_rows()[:16])
TEXTS, LABELS = [text[:70] for _, text in ROWS], [int(label == "fake") for label, _ in ROWS]
OVERRIDES = {
    "gpt2": {"layers": 1},
    "bert": {"layers": 1, "dropout": 0.1},
    "siamese": {"dropout": 0.2},
    "ngram": {"buckets": 512},
}


@pytest.fixture(scope="module", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in FAMILIES])
def family(request):
    return FAMILIES[request.param]


@pytest.fixture(scope="module")
def preset(family, vocabulary, tmp_path_factory):
    """A stored model with random weights: a language model if the family has one, and otherwise a classifier."""
    name = f"{family.name}_tiny" if family.has_vocabulary else family.name
    config = experiments.finetune_config(name, data=SAMPLE, **OVERRIDES.get(family.name, {})).model
    classes = () if family.pretraining_task else ("a", "b", "c")
    stored = StoredModel(config, vocabulary if family.has_vocabulary else None, {}, classes, sequence_length=48)
    directory = Path(tmp_path_factory.mktemp(family.name))
    dataclasses.replace(stored, weights=read_weights(build_model(stored).get_named_weights())).save(directory)
    return directory


def test_a_classifier_fits_evaluates_predicts_and_saves(family, preset, tmp_path):
    keras.utils.set_random_seed(0)
    lm_weight = 0.5 if family.pretraining_task else 0
    classifier = models.TextClassifier.from_preset(preset, num_classes=2, lm_weight=lm_weight)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    classifier.compile(keras.optimizers.Adam(0.01), loss, metrics=["accuracy"])
    checkpoint = keras.callbacks.ModelCheckpoint(tmp_path / "model.keras", save_freq=60)
    history = classifier.fit(
        TEXTS * 15, LABELS * 15, 8, 2, verbose=0, validation_data=(TEXTS, LABELS), callbacks=[checkpoint]
    ).history
    assert history["loss"][-1] < history["loss"][0] and history["val_accuracy"][-1] > 0.9

    logits = classifier.predict(pd.Series(TEXTS), verbose=0)
    total_loss, accuracy = classifier.evaluate(TEXTS, LABELS, batch_size=8, verbose=0)
    assert logits.shape == (16, 2) and accuracy == np.mean(logits.argmax(axis=1) == LABELS)
    lm_loss = total_loss - float(loss(np.array(LABELS), logits))
    assert lm_loss > 0.05 if lm_weight else lm_loss == pytest.approx(0, abs=1e-5)

    loaded = keras.models.load_model(tmp_path / "model.keras")
    assert loaded.lm_weight == lm_weight and loaded.optimizer.iterations == 60
    np.testing.assert_allclose(loaded([text.upper() for text in TEXTS]), logits, atol=1e-4)
    lines = []
    loaded.summary(print_fn=lines.append)
    assert f"{loaded.count_params():,}" in "".join(lines)


def test_training_turns_dropout_on(family, preset):
    backbone = models.Backbone.from_preset(preset)
    features = models.Preprocessor.from_preset(preset)(TEXTS[:2])
    classifier = models.TextClassifier.from_preset(preset, num_classes=2)
    for model, inputs in ((classifier, TEXTS[:4]), *[(backbone, features)] * family.has_vocabulary):
        np.testing.assert_array_equal(model(inputs), model(inputs, training=False))
        assert np.array_equal(model(inputs, training=True), model(inputs, training=True)) != family.has_vocabulary


def test_a_frozen_backbone_does_not_move(preset):
    classifier = models.TextClassifier.from_preset(preset, num_classes=2)
    classifier.backbone.trainable = False
    classifier.compile("sgd", run_eagerly=True)
    before = {variable.path: variable.numpy() for variable in classifier.weights}
    classifier.train_on_batch(TEXTS, LABELS)
    moved = {variable.path for variable in classifier.weights if (variable.numpy() != before[variable.path]).any()}
    assert moved and not moved & {variable.path for variable in classifier.backbone.weights}


def test_a_backbone_is_a_layer_of_a_functional_model(family, preset, tmp_path):
    keras.utils.set_random_seed(0)
    backbone, preprocessor = models.Backbone.from_preset(preset), models.Preprocessor.from_preset(preset)
    text = keras.Input((), dtype="string")
    features = backbone(preprocessor(text))
    pooled = keras.layers.GlobalAveragePooling1D()(features) if family.has_vocabulary else features
    model = keras.Model(text, keras.layers.Dense(1)(pooled))
    model.compile(keras.optimizers.SGD(1e-5), "mse")
    inputs, labels = tf.constant(TEXTS), np.array(LABELS, np.float32)
    initial_loss = np.mean((model(inputs)[:, 0] - labels) ** 2)
    model.fit(inputs, labels, epochs=3, verbose=0)
    assert np.mean((model(inputs)[:, 0] - labels) ** 2) < initial_loss
    model.save(tmp_path / "model.keras")
    np.testing.assert_allclose(keras.models.load_model(tmp_path / "model.keras")(inputs), model(inputs), atol=1e-6)


def test_a_config_keeps_the_architecture_and_the_dtype_policy(family, preset):
    backbone = models.Backbone.from_preset(preset, dtype="mixed_bfloat16", trainable=False)
    copy = type(backbone).from_config(backbone.get_config())
    assert keras.Model(copy.input, copy.output).count_params() == backbone.count_params()
    assert copy.config == backbone.config and not copy.trainable_weights
    assert copy.get_named_weights().keys() == backbone.get_named_weights().keys()
    outputs = copy(models.Preprocessor.from_preset(preset)(TEXTS[:1]))
    assert outputs.dtype == (tf.bfloat16 if family.has_vocabulary else tf.float32)


def test_a_language_model_fits_on_text_alone(family, preset, tmp_path):
    model_class, other_class = (models.MaskedLM, models.CausalLM)[:: 1 if family.name == "bert" else -1]
    with pytest.raises(UserError, match=f"Use {model_class.__name__ if family.pretraining_task else 'TextClassifier'}"):
        other_class.from_preset(preset)
    if not family.pretraining_task:
        return
    keras.utils.set_random_seed(0)
    model, text = model_class.from_preset(preset), "ayon sa pulisya, ligtas na ang bayan"
    model.compile(keras.optimizers.Adam(0.02), metrics=["accuracy"])
    assert model.evaluate([text] * 32, verbose=0)[0] == pytest.approx(np.log(600), abs=0.5)
    # Many steps in one epoch, since Keras spends more on starting an epoch than on a step.
    model.fit([text] * 32 * 80, verbose=0)
    assert model.evaluate([text] * 32, verbose=0)[1] == 1
    model.save(tmp_path / "model.keras")
    loaded = keras.models.load_model(tmp_path / "model.keras")
    assert loaded([text]).shape == (1, 48, 600)
    if model_class is models.MaskedLM:
        candidates = loaded.fill_mask(text.replace(" ang ", " [MASK] "), top_k=3)
        assert len(candidates) == 3 and candidates[0]["sequence"] == text
    else:
        length = len(loaded.preprocessor.encoder.tokenizer.encode([text])[0])
        assert loaded.generate(["ayon", "ayon sa pulisya"], length, sampler="greedy") == [text, text]


def test_a_long_text_scores_the_weighted_mean_of_its_windows_in_an_export_too(tmp_path):
    classifier = models.TextClassifier.from_preset("gpt2_small", num_classes=3, sequence_length=5)
    first, second = classifier(["ang mga ng sa", "at na"]).numpy()
    classifier.export(tmp_path, input_signature=[tf.TensorSpec([None], tf.string)], verbose=False)
    exported = tf.saved_model.load(tmp_path)
    np.testing.assert_allclose(exported.serve(["ang mga ng sa at na"])[0], (2 * first + second) / 3, atol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: models.TextClassifier.from_preset("gpt2_small"), "Pass num_classes"),
        (lambda: models.Backbone.from_preset("gpt2_smal"), "one of: gpt2_small"),
        (lambda: models.Preprocessor.from_preset("gpt2_small", 600), "sequence_length=600 exceeds"),
        (lambda: models.CausalLM.from_preset("gpt2_small").generate("ang mga ng", max_length=2), "has 3 tokens"),
        (lambda: models.MaskedLM.from_preset("bert_small").fill_mask("ang mga"), r"no \[MASK\]"),
    ],
)
def test_a_mistake_names_its_cause(call, message):
    with pytest.raises(UserError, match=message):
        call()


def test_importing_models_is_enough_to_load_one_and_the_configs_need_no_tensorflow():
    script = (
        "import sys; from fnf_tf import experiments; assert 'tensorflow' not in sys.modules\n"
        "from fnf_tf import models; import keras; print(keras.saving.get_registered_object('fnf_tf>BertBackbone'))"
    )
    assert "BertBackbone" in subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
