"""The results in Cruz, Tan and Cheng (2020), by the names of a study's rows."""

from typing import NamedTuple


class PublishedResult(NamedTuple):
    """A row of one of the paper's tables. `accuracy` is in percent, and None marks what the paper does not report."""

    title: str
    accuracy: float | None = None
    validation_loss: float | None = None
    training_loss: float | None = None
    epoch_minutes: int | None = None


TABLE_4 = {
    "siamese": PublishedResult("Siamese network", 77.42, 0.5329, 0.5601, 4),
    "bert": PublishedResult("BERT", 87.47, 0.4419, 0.4655, 2),
    "gpt2": PublishedResult("GPT-2", 90.99, 0.1826, 0.2172, 4),
    "ulmfit": PublishedResult("ULMFiT", 91.59, 0.1972, 0.3750, 2),
    "ulmfit_no_lm": PublishedResult("ULMFiT, no LM finetuning", 78.11, 0.5409, 0.5512, 2),
    "bert_multitask": PublishedResult("BERT, multitask", 91.20, 0.3023, 0.3155, 4),
    "gpt2_multitask": PublishedResult("GPT-2, multitask", 96.28, 0.2197, 0.2609, 5),
    "ngram": PublishedResult("ngram"),
    "best": PublishedResult("best"),
}
TABLE_5 = {
    "gpt2_scratch_multitask": PublishedResult("GPT-2, multitask, not pretrained", 53.61, 0.7217),
    "gpt2_multitask": TABLE_4["gpt2_multitask"],
    "gpt2_scratch": PublishedResult("GPT-2, not pretrained", 51.02, 0.7024),
    "gpt2": TABLE_4["gpt2"],
}
TABLE_6 = {
    1: PublishedResult("1", 89.44, 0.2811),
    2: PublishedResult("2", 91.20, 0.2692),
    4: PublishedResult("4", 93.85, 0.2481),
    8: PublishedResult("8", 96.02, 0.2257),
    10: PublishedResult("10", 96.28, 0.2197),
    16: PublishedResult("16", 96.32, 0.2190),
}
# Section 6.3 is about the paper's best model. The others are baselines.
DOMAIN_ROWS = ("gpt2_multitask", "ngram", "best")

# Tokens and distinct tokens. The paper swaps the names of the two classes; here they are as in its data.
TABLE_1 = {
    "train": (468_056, 41_570),
    "test": (200_472, 24_978),
    "real": (221_127, 27_371),
    "fake": (447_401, 35_959),
}
TABLE_3 = {"train": (39_267_089, 279_153), "validation": (8_356_898, 164_159), "test": (8_333_288, 175_999)}


def get_title(row_name: str) -> str:
    return {**TABLE_4, **TABLE_5}.get(row_name, PublishedResult(row_name)).title
