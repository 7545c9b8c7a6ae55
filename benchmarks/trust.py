"""The metrics on the bundled detector's card that `fnf evaluate` does not give.

python benchmarks/trust.py --data=full.csv --spanish=test.xlsx --english=enwiki.xml.bz2
"""

import collections
import json
import re
import string

import numpy as np
from absl import app, flags

from fnf_tf import runtime
from fnf_tf.config.corpus import WikiOptions
from fnf_tf.config.tables import TableOptions
from fnf_tf.data.labelled.splits import get_paper_split
from fnf_tf.data.loading import load_training_set, read_raw_text
from fnf_tf.evaluation import stress

DATA = flags.DEFINE_string("data", None, "Fake News Filipino's full.csv.", required=True)
SPANISH = flags.DEFINE_string("spanish", None, "Spanish text, in any form that `fnf prepare` reads.", required=True)
ENGLISH = flags.DEFINE_string("english", None, "English text, likewise.", required=True)
MODEL = flags.DEFINE_string("model", None, "The bundled detector unless given.")

# The holders of the same offices, or comparable figures in the news, in 2019 and in 2024.
NAMES_OF_2024 = {
    "Rodrigo Roa Duterte": "Ferdinand Romualdez Marcos Jr.",
    "Rodrigo Duterte": "Ferdinand Marcos Jr.",
    "Duterte": "Marcos",
    "DU30": "BBM",
    "Digong": "Bongbong",
    "Leni Robredo": "Sara Duterte",
    "Robredo": "Duterte",
    "Salvador Panelo": "Cheloy Garafil",
    "Panelo": "Garafil",
    "Trillanes": "Quiboloy",
    "Albayalde": "Acorda",
    "Tugade": "Bautista",
    "Sotto": "Zubiri",
    "Arroyo": "Romualdez",
    "Malacanang": "Malacañang",
    "Paranaque": "Parañaque",
    "Pinol": "Piñol",
}
_MAX_TEXTS = 300


def update_to_2024(text: str, _: int) -> str:
    text = re.sub("|".join(NAMES_OF_2024), lambda match: NAMES_OF_2024[match[0]], text)
    return stress.apply_smart_quotes(re.sub(r"\b201\d\b", "2024", text))


def generate_gibberish(count: int) -> list[str]:
    """Half of the texts are random letters, and half random syllables that Tagalog could have."""
    rng = np.random.default_rng(0)
    syllables = [consonant + vowel for consonant in "bkdghlmnprstwy" for vowel in "aiou"]
    alphabets = [list(string.ascii_lowercase), syllables]
    return [
        " ".join("".join(rng.choice(alphabets[index % 2], rng.integers(1, 6))) for _ in range(rng.integers(30, 300)))
        for index in range(count)
    ]


def read_texts(path: str) -> list[str]:
    documents = read_raw_text(path, TableOptions(), "auto", WikiOptions(), 0, collections.Counter())
    return [text[:3000] for text in documents][:_MAX_TEXTS]


def compute_log_odds(probabilities: dict[str, float], label: str) -> float:
    return np.log(probabilities[label] / min(value for name, value in probabilities.items() if name != label))


def run_deletion_test(detector, texts: list[str]) -> dict[str, float]:
    """Compares the drop in log-odds without the top two passages, and without random spans of the same lengths."""
    rng, drops = np.random.default_rng(0), collections.defaultdict(list)
    for text, original in zip(texts, detector.predict(texts, explain=True), strict=True):
        if len(original.passages) < 3:
            continue
        top_spans = [(passage.start, passage.end) for passage in original.passages[:2]]
        offsets = [rng.integers(len(text) - (end - start) + 1) for start, end in top_spans]
        random_spans = [(offset, offset + end - start) for offset, (start, end) in zip(offsets, top_spans, strict=True)]
        for name, spans in (("top", top_spans), ("random", random_spans)):
            deleted_indices = {index for span in spans for index in range(*span)}
            remainder = "".join(character for index, character in enumerate(text) if index not in deleted_indices)
            before, after = (
                compute_log_odds(prediction.probabilities, original.label)
                for prediction in (original, *detector.predict(remainder))
            )
            drops[name].append(before - after)
    mean_drops = {name: float(np.mean(values)) for name, values in drops.items()}
    return {**mean_drops, "top_wins": float(np.mean(np.greater(drops["top"], drops["random"]))), "n": len(drops["top"])}


def main(_: list[str]) -> None:
    runtime.import_tensorflow()
    from fnf_tf import Detector

    detector, data = Detector.load(MODEL.value), load_training_set(DATA.value, TableOptions(label_names="real,fake"))
    test_articles = data.select_rows(get_paper_split(len(data.articles))[1]).articles
    fake_texts = [article.text for article in test_articles if article.label == "fake"]
    originals, updates = map(detector.predict, (fake_texts, stress.apply_perturbation(fake_texts, update_to_2024)))
    masks = {
        "fake rows that keep their label with 2024's names and typography": [
            original.label == update.label for original, update in zip(originals, updates, strict=True)
        ]
    }
    out_of_distribution = {
        "English": read_texts(ENGLISH.value),
        "Spanish": read_texts(SPANISH.value),
        "gibberish": generate_gibberish(_MAX_TEXTS),
    }
    for name, texts in out_of_distribution.items():
        masks[f"{name} that is uncertain"] = [
            prediction.verdict == "uncertain" for prediction in detector.predict(texts)
        ]
    summary: dict[str, object] = {name: {"fraction": np.mean(mask), "n": len(mask)} for name, mask in masks.items()}
    deletion_texts = [article.text for article in test_articles[:_MAX_TEXTS]]
    summary["drop in log-odds without two passages"] = run_deletion_test(detector, deletion_texts)
    print(json.dumps(summary, indent=2))


if __name__ == "__main__":
    app.run(main)
