"""Settings of `predict`."""

from dataclasses import dataclass

from fnf_tf.config.constants import DETECTOR_HELP
from fnf_tf.config.options import Options, option
from fnf_tf.config.tables import TableOptions
from fnf_tf.utils.errors import UserError


@dataclass(frozen=True)
class PredictConfig(Options):
    """What to score, with which detector, and where the results go."""

    table: TableOptions = TableOptions()
    files: tuple[str, ...] = option(
        (), "Files, directories, zip archives or URLs to score; they may also follow the flags.", exists=True
    )
    model: str = option("", DETECTOR_HELP, exists=True)
    # None distinguishes "no --text" from an empty article.
    text: str | None = None
    explain: bool = option(False, "Also show the passages that pushed each score.")
    lines: bool = option(False, "Read a text file or standard input as one article per line.")
    format: str = option("table", "How to print the results.", choices=("table", "jsonl", "csv"))
    output: str = option(
        "", "Write the results to this .xlsx, .ods or .csv file. One table is copied, with new columns."
    )
    overwrite: bool = option(False, "Replace the --output file if it exists.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.output and not self.output.lower().endswith((".csv", ".xlsx", ".xlsm", ".ods")):
            raise UserError(
                f"--output={self.output} is not .csv, .xlsx, .xlsm or .ods. For JSON, pass --format=jsonl instead."
            )
