"""The settings that turn a model's scores into verdicts. They may change without retraining."""

from dataclasses import dataclass

from fnf_tf.config.options import Options, option
from fnf_tf.utils.errors import UserError


@dataclass(frozen=True)
class VerdictOptions(Options):
    min_confidence: float = option(0.85, "Below this calibrated probability, the verdict is uncertain.", most=1)
    positive_class: str = option("fake", "The class whose verdict harms an author if wrong.", key="accusing_class")
    min_positive_confidence: float = option(
        0.9, "The probability that a verdict of that class needs.", most=1, key="min_accusing_confidence"
    )
    max_error_rate: float = option(
        0.03, "Raise those thresholds until at most this fraction of a class gets another's verdict; 1 never.", most=1
    )
    calibration_folds: int = option(
        3, "Cross-validation folds to calibrate on, if validation rows are few; 0 for none."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.calibration_folds == 1:
            raise UserError("--calibration_folds=1 leaves nothing to train on. Pass 0, or 2 or more.")

    def get_min_confidence(self, class_name: str) -> float:
        is_positive = class_name == self.positive_class.casefold()
        return self.min_positive_confidence if is_positive else self.min_confidence
