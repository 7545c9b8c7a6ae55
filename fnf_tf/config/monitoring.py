"""Settings of `drift` and `select`."""

from dataclasses import dataclass

from fnf_tf.config.constants import DETECTOR_HELP
from fnf_tf.config.options import Options, option
from fnf_tf.config.tables import TableOptions
from fnf_tf.utils.errors import UserError


@dataclass(frozen=True)
class UnlabelledInputOptions(Options):
    """Unlabelled articles, and the detector that scores them."""

    table: TableOptions = TableOptions()
    files: tuple[str, ...] = option(
        (), "Files, directories, zip archives or URLs of articles; they may also follow the flags.", exists=True
    )
    model: str = option("", DETECTOR_HELP, exists=True)
    lines: bool = option(False, "Read a text file as one article per line.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.files:
            raise UserError("There are no articles to read. Pass one or more files after the flags.")


@dataclass(frozen=True)
class DriftConfig(UnlabelledInputOptions):
    """The arguments of `workflows.drift`. Each field is a flag of `fnf drift`."""

    format: str = option("table", "How to print the results.", choices=("table", "json"))
    min_shift: float = option(0.15, "The smallest shift that counts as drift, as a fraction of the articles.", below=1)
    max_articles: int = option(5000, "Score a uniform sample of at most this many articles.", least=1)


@dataclass(frozen=True)
class SelectConfig(UnlabelledInputOptions):
    """The arguments of `workflows.select`. Each field is a flag of `fnf select`."""

    count: int = option(100, "The number of articles to select.", least=1)
    output: str = option("", "The .xlsx or .csv file to write the articles to.", required=True)
    overwrite: bool = option(False, "Replace the --output file if it exists.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.output.lower().endswith((".csv", ".xlsx")):
            raise UserError(f"--output={self.output} is neither .csv nor .xlsx. Name a file of either format.")
