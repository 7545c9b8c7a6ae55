"""Tests each of the paper's claims against a study's results, by fixed rules."""

from typing import Any, NamedTuple

import numpy as np

from fnf_tf.evaluation.metrics import compute_mcnemar_p_value
from fnf_tf.reproduction import paper
from fnf_tf.reproduction.experiment_config import Row
from fnf_tf.reproduction.results import Results, decode_correctness

HOLDS, FAILS, UNKNOWN = "holds", "does not hold", "cannot be told"
_NUM_RESAMPLES = 4000
# A model generalises to a domain if it labels less than this fraction of the domain's real articles as fake.
_MAX_FALSE_POSITIVE_RATE = 0.2


class Gain(NamedTuple):
    """The difference between two rows' test accuracies, in percentage points.

    Args:
        value: The mean difference.
        low: The lower bound of its 95% interval.
        high: The upper bound.
        p_values: McNemar's exact test, for each seed.
    """

    value: float
    low: float
    high: float
    p_values: list[float]

    def __str__(self) -> str:
        return f"{self.value:+.1f} ({self.low:+.1f} to {self.high:+.1f})"


class _Finding(NamedTuple):
    conclusion: str
    evidence: str


def compute_gain(results: Results, row: Row | None, baseline: Row | None) -> Gain | None:
    """Compares two rows over the seeds that both have finished.

    Args:
        results: The study's records.
        row: The row whose gain is computed.
        baseline: The row that it is compared with.

    Returns:
        The gain, whose interval is a bootstrap over both articles and seeds, or None if no seed is shared.
    """
    row_records, baseline_records = (
        {record["flags"]["seed"]: record for record in results.list_run_records(compared)}
        for compared in (row, baseline)
    )
    if not (seeds := sorted(row_records.keys() & baseline_records.keys())):
        return None
    row_correct, baseline_correct = (
        decode_correctness([records[seed] for seed in seeds]) for records in (row_records, baseline_records)
    )
    differences, rng = 100.0 * row_correct - 100.0 * baseline_correct, np.random.default_rng(0)
    # scipy.stats.bootstrap refuses an axis of length 1, and many rows have one seed.
    means = [
        differences[np.ix_(*(rng.integers(size, size=size) for size in differences.shape))].mean()
        for _ in range(_NUM_RESAMPLES)
    ]
    low, high = np.quantile(means, [0.025, 0.975])
    return Gain(differences.mean(), low, high, list(map(compute_mcnemar_p_value, row_correct, baseline_correct)))


def assess_claims(results: Results) -> list[list[str]]:
    """Returns `[claim, conclusion, evidence]` for each of the paper's claims."""
    rows, heads = results.experiment.rows, results.experiment.heads

    def assess_gains(claimed_gain: float, baseline_by_row: dict[str, str]) -> dict[str, _Finding | None]:
        return {
            paper.get_title(name): _assess_gain(compute_gain(results, rows.get(name), rows.get(baseline)), claimed_gain)
            for name, baseline in baseline_by_row.items()
        }

    max_heads = max((num_heads for num_heads in heads if num_heads <= 10), default=0)
    heads_gain = compute_gain(results, heads.get(max_heads), heads.get(1))
    findings_by_claim = {
        "Transfer beats the Siamese baseline": assess_gains(0, dict.fromkeys(("bert", "gpt2", "ulmfit"), "siamese")),
        "LM finetuning helps ULMFiT": assess_gains(0, {"ulmfit": "ulmfit_no_lm"}),
        "The multitask loss adds 4 to 6 points": assess_gains(4, {"bert_multitask": "bert", "gpt2_multitask": "gpt2"}),
        "Pretraining gives over 40 points": assess_gains(
            40, {"gpt2_multitask": "gpt2_scratch_multitask", "gpt2": "gpt2_scratch"}
        ),
        "Heads help, up to 10": {f"{max_heads} heads over 1": _assess_gain(heads_gain, 0)},
        "It generalises across domains": {
            domain: _assess_domain(metrics["accuracy"])
            for domain, metrics in results.get_domain_metrics("gpt2_multitask").items()
            if metrics["accuracy"]["n"] > 1
        },
    }
    return [[claim, *_combine_findings(findings)] for claim, findings in findings_by_claim.items()]


def _assess_gain(gain: Gain | None, claimed_gain: float) -> _Finding | None:
    if gain is None:
        return None
    if gain.high < claimed_gain:
        return _Finding(FAILS, str(gain))
    return _Finding(HOLDS if gain.low > 0 and gain.value >= claimed_gain else UNKNOWN, str(gain))


def _assess_domain(accuracy: dict[str, Any]) -> _Finding | None:
    """Every article is real, so the false positive rate is one minus the accuracy."""
    high, low = 1 - np.array(accuracy["interval"])
    conclusion = FAILS if low > _MAX_FALSE_POSITIVE_RATE else HOLDS if high < _MAX_FALSE_POSITIVE_RATE else UNKNOWN
    return _Finding(conclusion, f"{1 - accuracy['value']:.0%} of {accuracy['n']} real articles called fake")


def _combine_findings(findings: dict[str, _Finding | None]) -> _Finding:
    """A claim holds if every finding holds, and fails if any fails."""
    finished = {name: finding for name, finding in findings.items() if finding}
    if not finished or len(finished) < len(findings):
        return _Finding("not run", "")
    conclusions = {finding.conclusion for finding in finished.values()}
    conclusion = FAILS if FAILS in conclusions else HOLDS if conclusions == {HOLDS} else UNKNOWN
    return _Finding(conclusion, "; ".join(f"{name}: {finding.evidence}" for name, finding in finished.items()))
