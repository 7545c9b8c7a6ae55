"""Settings of `adapt` and `calibrate`."""

from dataclasses import dataclass

from fnf_tf.config.constants import DETECTOR_HELP, LABELLED_DATA_HELP
from fnf_tf.config.options import Options, option
from fnf_tf.config.runs import MetadataOptions
from fnf_tf.config.tables import TableOptions
from fnf_tf.utils.bundled import DATA_SETS

DEFAULT_FALSE_POSITIVE_RATE = 0.02


@dataclass(frozen=True)
class UpdateConfig(Options):
    """What `adapt` and `calibrate` share."""

    table: TableOptions = TableOptions()
    data: str = option("", LABELLED_DATA_HELP, required=True, exists=True, or_names=DATA_SETS[:1])
    model: str = option("", DETECTOR_HELP, exists=True)
    output_dir: str = option("", "The serving directory to add a version to.", required=True)
    trust_labels: bool = option(False, "Accept labels that contradict the detector so often that they look reversed.")
    format: str = option("table", "How to print the results.", choices=("table", "json"))


@dataclass(frozen=True)
class AdaptConfig(UpdateConfig):
    """The arguments of `workflows.adapt`. Each field is a flag of `fnf adapt`."""

    metadata: MetadataOptions = MetadataOptions()
    strength: float = option(
        1.0, "Above 1, the new rows move the detector further, at more cost on its old data.", least=0.01, most=100
    )


@dataclass(frozen=True)
class CalibrateConfig(UpdateConfig):
    """The arguments of `workflows.calibrate`. Each field is a flag of `fnf calibrate`.

    A rate or a prevalence of None keeps the detector's thresholds or probabilities.
    """

    max_false_positive_rate: float = option(
        None,
        "At most this fraction of the other articles is expected to get the accusing class's verdict. "
        f"{DEFAULT_FALSE_POSITIVE_RATE} if --prevalence is not given either.",
        least=1e-6,
        below=1,
    )
    prevalence: float = option(
        None, "The fraction of your articles that is of the accusing class.", least=1e-6, below=1
    )
    positive_class: str = option(
        "", "The class that both apply to; the detector's own unless given.", key="accusing_class"
    )
