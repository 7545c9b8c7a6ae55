import numpy as np
import pytest

from fnf_tf.evaluation.drift import compare_columns
from fnf_tf.evaluation.drift_reference import DriftReference
from fnf_tf.evaluation.drift_tables import format_drift_summary


def draw_columns(class_sizes, seed, source=0, length_scale=1.0):
    """Returns rows of a detector that is right on 90%, with classes that differ in every signal."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    confidence = 1 - rng.beta(1, 3 + 20 * labels) / 2
    return {
        "label": labels,
        "source": np.full(len(labels), source),
        "predicted": (labels + (rng.random(len(labels)) < 0.1)) % len(class_sizes),
        "confidence": confidence,
        "reason": np.where(confidence < 0.85, "low_confidence", ""),
        "word_count": (length_scale * rng.lognormal(4 + labels, 0.4)).astype(int),
        "new_word_fraction": rng.beta(2, 20 + 30 * labels),
    }


def compare(columns, reference_sizes=(400, 400)):
    return compare_columns(DriftReference(columns=draw_columns(reference_sizes, 1000)), columns, 0.15)


def list_changes(result):
    return [name for name, signal in result["signals"].items() if signal["changed"]]


@pytest.mark.parametrize("class_sizes", [(25, 25), (98, 2), (0, 100), (49_000, 1000), (5, 90, 5)])
@pytest.mark.parametrize("reference_size", [20, 400])
def test_another_class_mix_or_a_large_sample_is_not_drift(class_sizes, reference_size):
    trial_count = 3 if sum(class_sizes) > 1000 else 40
    references = (draw_columns([reference_size] * len(class_sizes), 1000 + seed) for seed in range(trial_count))
    results = [
        compare_columns(DriftReference(columns=reference), draw_columns(class_sizes, seed), 0.15)
        for seed, reference in enumerate(references)
    ]
    assert np.mean([result["drift"] for result in results]) <= 0.05


def test_a_small_shift_is_not_drift_however_significant():
    result = compare(draw_columns((20_000, 0), 0, length_scale=1.1), (5000, 5000))
    assert 0.07 < result["signals"]["lengths"]["shift"] < result["signals"]["lengths"]["limit"] == 0.15
    assert format_drift_summary(result) == "No drift in 20,000 articles: no action is needed."


@pytest.mark.parametrize(
    ("column", "transform", "signal", "phrase"),
    [
        ("confidence", lambda values: values - 0.1, "scores", "less confident scores"),
        (
            "reason",
            lambda values: np.where(np.arange(200) % 2, "unfamiliar", values),
            "abstentions",
            "more abstentions",
        ),
        ("word_count", lambda values: values * 3, "lengths", "longer articles"),
        ("word_count", lambda values: values // 3, "lengths", "shorter articles"),
        ("new_word_fraction", lambda values: values + 0.05, "new_vocabulary", "more new words"),
    ],
)
def test_each_signal_is_reported_alone(column, transform, signal, phrase):
    columns = draw_columns((150, 50), 0)
    result = compare({**columns, column: transform(columns[column])})
    assert list_changes(result) == [signal]
    assert format_drift_summary(result).startswith(f"Drift in 200 articles: {phrase}. Act")


def test_an_improvement_is_not_drift():
    columns = draw_columns((100, 100), 0)
    improved = {"confidence": np.ones(200), "reason": np.full(200, ""), "new_word_fraction": np.zeros(200)}
    assert not compare({**columns, **improved})["drift"]


def test_articles_like_any_one_source_are_not_drift():
    main, adapted = draw_columns((400, 400), 1), draw_columns((60, 0), 2, source=2, length_scale=4)
    reference = DriftReference(columns={name: np.concatenate([main[name], adapted[name]]) for name in main})
    recent = draw_columns((200, 0), 3, length_scale=4)
    assert list_changes(compare(recent)) == ["lengths"]
    assert not any(compare_columns(reference, rows, 0.15)["drift"] for rows in (recent, draw_columns((200, 0), 4)))


def test_scores_from_before_an_update_get_a_wider_limit():
    columns = draw_columns((1000, 1000), 0)
    reference = DriftReference(columns={**columns, "update_count": np.full(2000, 4)})
    limits = [signal["limit"] for signal in compare_columns(reference, columns, 0.15)["signals"].values()]
    assert limits == pytest.approx([0.25, 0.25, 0.15, 0.15])


def test_too_few_rows_on_either_side_are_inconclusive():
    assert format_drift_summary(compare(draw_columns((1, 0), 0))).startswith("Inconclusive: too few to tell from 1 ")
    assert "too few held-out rows" in format_drift_summary(compare(draw_columns((100, 100), 0), (3, 3)))
