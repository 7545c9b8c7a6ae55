"""Settings of `reproduce`."""

from dataclasses import dataclass

from fnf_tf.config.execution import Execution
from fnf_tf.config.options import Options, option
from fnf_tf.config.tables import TableOptions
from fnf_tf.utils.bundled import DATA_SETS
from fnf_tf.utils.errors import UserError

SCALES = ("tiny", "small", "paper")
SECTIONS = ("data", "table4", "table5", "table6", "domains", "few_labels")


@dataclass(frozen=True)
class ReproduceConfig(Options):
    """The arguments of `workflows.reproduce`. Each field is a flag of `fnf reproduce`."""

    table: TableOptions = TableOptions()
    execution: Execution = Execution()
    scale: str = option("small", "tiny, small, paper, or a study's TOML file.", exists=True, or_names=SCALES)
    data: str = option("", "Fake News Filipino, or another labelled set.", exists=True, or_names=DATA_SETS[:1])
    corpus: str = option("", "Text to pretrain on, raw or prepared.", exists=True, or_names=DATA_SETS[1:])
    domains: str = option("", "A table of real articles with a column of their domains.", exists=True)
    domain_column: str = option("domain", "The column of --domains that names the domain.")
    only: tuple[str, ...] = option((), f"Run only these sections, of: {', '.join(SECTIONS)}.")
    seeds: tuple[str, ...] = option(
        (), "Run only these seeds, after the runs with seed 0 that select their learning rates."
    )
    dry_run: bool = option(False, "Print the steps as shell lines, and run none.")
    output_dir: str = option("", "Where the runs and the report go; a directory under runs/ unless given.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in set(self.only) - set(SECTIONS):
            raise UserError(f"--only={name} is unknown. Choose from {', '.join(SECTIONS)}.")
        if not all(seed.isdecimal() for seed in self.seeds):
            raise UserError(f"--seeds={','.join(self.seeds)} is not a list of numbers. Write it as 0,1.")
        if not (self.data or self.corpus):
            raise UserError("There is nothing to study. Pass --data, --corpus, or both.")
