"""Trains keras-hub's GPT-2 or BERT with `fit`, on batches padded to a few lengths, with or without XLA."""

import functools

from padding import create_sorted_batches
from protocol import read_workload, serve_rounds

from fnf_tf import runtime

# The same allocator settings as fnf_tf.
runtime.import_tensorflow()

import keras  # noqa: E402
import keras_hub  # noqa: E402
import tensorflow as tf  # noqa: E402
from keras import ops  # noqa: E402

workload = read_workload()
model_config = workload["model"]
is_bert = model_config["family"] == "bert"
has_labels = is_bert or model_config["classes"]


@functools.cache
def build_model(xla):
    backbone = (keras_hub.models.BertBackbone if is_bert else keras_hub.models.GPT2Backbone)(
        vocabulary_size=model_config["vocab_size"],
        num_layers=model_config["layers"],
        num_heads=model_config["heads"],
        hidden_dim=model_config["width"],
        intermediate_dim=model_config["feed_forward"],
        dropout=model_config["dropout"],
        max_sequence_length=model_config["max_length"],
    )
    inputs = {
        name: keras.Input([None], dtype="int32", name=name) for name in ("ids", "padding_mask", "segments", "positions")
    }
    backbone_inputs = {"token_ids": inputs["ids"], "padding_mask": inputs["padding_mask"]}
    if is_bert:
        encoded = backbone({**backbone_inputs, "segment_ids": inputs["segments"]})
        lm_head = keras_hub.layers.MaskedLMHead(token_embedding=backbone.token_embedding, activation=None)
        outputs, pooled = [lm_head(encoded["sequence_output"], inputs["positions"])], encoded["pooled_output"]
    else:
        inputs = {name: inputs[name] for name in ("ids", "padding_mask")}
        hidden = backbone(backbone_inputs)
        outputs = [backbone.token_embedding(hidden, reverse=True)]
        last_position = ops.sum(inputs["padding_mask"], axis=1) - 1
        pooled = ops.take_along_axis(hidden, last_position[:, None, None], axis=1)[:, 0]
    if has_labels:
        outputs.append(
            keras.layers.Dense(model_config["classes"] or 2)(keras.layers.Dropout(model_config["dropout"])(pooled))
        )
    model = keras.Model(inputs, outputs)
    losses = [keras.losses.SparseCategoricalCrossentropy(from_logits=True) for _ in outputs]
    model.compile(keras.optimizers.AdamW(1e-4, global_clipnorm=1.0), losses, jit_compile=bool(xla))
    return model


def create_example(batch):
    batch = {name: tf.constant(values, tf.int32) for name, values in batch.items()}
    if not is_bert:
        # GPT-2 predicts at every position, so its targets are as wide as its ids.
        paddings = [[0, 0], [0, batch["ids"].shape[1] - batch["targets"].shape[1]]]
        batch.update({name: tf.pad(batch[name], paddings) for name in ("targets", "target_mask")})
    inputs = {
        name: batch[name]
        for name in (("ids", "padding_mask", "segments", "positions") if is_bert else ("ids", "padding_mask"))
    }
    targets, weights = (batch["targets"], batch["labels"]), (batch["target_mask"], tf.ones_like(batch["labels"]))
    output_count = 2 if has_labels else 1
    return inputs, targets[:output_count], tuple(tf.cast(weight, tf.float32) for weight in weights[:output_count])


@functools.cache
def create_dataset(batch_size):
    # Each new shape costs XLA seconds, which the warm-up round pays.
    examples = [create_example(batch) for batch in create_sorted_batches(workload["windows"], batch_size, multiple=32)]
    shapes = tf.nest.map_structure(lambda tensor: tf.TensorSpec([None] * tensor.shape.rank, tensor.dtype), examples[0])
    dataset = tf.data.Dataset.from_generator(lambda: examples, output_signature=shapes)
    return dataset.apply(tf.data.experimental.assert_cardinality(len(examples))).cache()


serve_rounds(
    f"keras-hub {keras_hub.__version__}",
    lambda batch, xla: build_model(xla).fit(create_dataset(batch), shuffle=False, verbose=0),
)
