"""Settings of `audit` and `evaluate`."""

from dataclasses import dataclass

from fnf_tf.config.constants import DETECTOR_HELP, LABELLED_DATA_HELP
from fnf_tf.config.options import Options, option
from fnf_tf.config.tables import SplitOptions, TableOptions
from fnf_tf.utils.bundled import DATA_SETS


@dataclass(frozen=True)
class AuditConfig(Options):
    """The arguments of `workflows.audit`. Each field is a flag of `fnf audit`."""

    table: TableOptions = TableOptions()
    splitting: SplitOptions = SplitOptions()
    data: str = option("", f"{LABELLED_DATA_HELP} Or unlabelled text.", required=True, exists=True, or_names=DATA_SETS)
    format: str = option("table", "How to print the results.", choices=("table", "json"))


@dataclass(frozen=True)
class EvaluateConfig(Options):
    """The arguments of `workflows.evaluate`. Each field is a flag of `fnf evaluate`."""

    table: TableOptions = TableOptions()
    data: str = option("", LABELLED_DATA_HELP, required=True, exists=True, or_names=DATA_SETS[:1])
    model: str = option("", DETECTOR_HELP, exists=True)
    group_column: str = option("", "Break the results down by this column.")
    format: str = option("table", "How to print the results.", choices=("table", "json"))
    output_dir: str = option("", "Where report.html goes; a directory under runs/ unless given.")
    prevalence: float = option(
        0.0,
        "Also give the precision if this fraction of your articles, such as 0.02, is of the positive class.",
        below=1,
    )
    positive_class: str = option(
        "",
        "The class of the threshold table and of --prevalence; the detector's own unless given.",
        key="accusing_class",
    )
    stress_articles: int = option(
        400, "Stress-test up to this many articles, drawn evenly from the classes; 0 for none."
    )
