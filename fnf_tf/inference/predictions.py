"""A detector's result for one article."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any


@dataclasses.dataclass(frozen=True)
class Passage:
    """A span of an article that raised the probability of its label.

    Args:
        start: The span's offset in the article, in code points.
        end: Its exclusive end.
        contribution: The decrease in the label's log-odds when the span is removed.
        text: `article[start:end]`.
    """

    start: int
    end: int
    contribution: float
    text: str


@dataclasses.dataclass(frozen=True)
class Prediction:
    """The result for one article.

    Args:
        verdict: `label`, or "uncertain" if the detector abstains.
        reason: Why it abstains, such as "too_short", or None.
        label: The most probable class.
        probabilities: The calibrated probability of each class.
        passages: The spans that support `label`, by descending contribution. None unless `explain` was set.
    """

    verdict: str
    reason: str | None
    label: str
    probabilities: dict[str, float]
    passages: list[Passage] | None = None

    @property
    def is_scored(self) -> bool:
        """Whether `label` and `probabilities` mean anything. They do not for a text that is empty or was refused."""
        return self.reason in (None, "low_confidence")

    def as_dict(self) -> dict[str, Any]:
        """Returns the fields as JSON-serializable values."""
        fields = {name: value for name, value in vars(self).items() if name != "passages"}
        return fields if self.passages is None else {**fields, "passages": list(map(vars, self.passages))}

    def as_cells(self) -> dict[str, Any]:
        """Returns the fields as scalar values, by spreadsheet column."""
        cells: dict[str, Any] = {"verdict": self.verdict, "reason": self.reason, "label": self.label}
        cells.update({f"probability_{name}": round(value, 6) for name, value in self.probabilities.items()})
        if self.passages is not None:
            cells["passages"] = "\n".join(passage.text for passage in self.passages)
        return cells


def parse_predictions(texts: Sequence[str], outputs: Mapping[str, Any]) -> Iterator[Prediction]:
    """Yields one prediction per text.

    Args:
        texts: The articles that were scored.
        outputs: The arrays that `serving_default` or `explain` returned for them, by output name.
    """
    rows = zip(*(values.tolist() for values in outputs.values()), strict=True)
    return map(_parse_row, texts, (dict(zip(outputs, row, strict=True)) for row in rows))


def _parse_row(text: str, row: dict[str, Any]) -> Prediction:
    probabilities = {name.decode(): value for name, value in zip(row["classes"], row["probabilities"], strict=True)}
    passages = None
    if "start" in row:
        spans = zip(row["start"], row["end"], row["contribution"], strict=True)
        passages = [
            Passage(start, end, contribution, text[start:end]) for start, end, contribution in spans if start >= 0
        ]
    return Prediction(
        row["verdict"].decode(), row["reason"].decode() or None, row["label"].decode(), probabilities, passages
    )
