"""How labelled data is read and split."""

from dataclasses import dataclass

from fnf_tf.config.constants import SEED_RULES
from fnf_tf.config.options import Options, option
from fnf_tf.utils.errors import UserError


@dataclass(frozen=True)
class TableOptions(Options):
    """Which columns, sheet and encoding to read, and how to name the labels."""

    text_column: tuple[str, ...] = option((), "The text column, by name or position from 1. Several are joined.")
    label_column: str = option("", "The label column, by name or position from 1.")
    label_names: tuple[str, ...] = option((), "real,fake means that 0 is real and 1 is fake. Or: true:real,false:fake.")
    all_labels: str = option("", "Give every row this label, for a table that has no column of them.")
    sheet: str = option("", "The sheet of a workbook to read, by name or position from 1.")
    encoding: str = option("", "The encoding of text files; detected unless given.")


@dataclass(frozen=True)
class SplitOptions(Options):
    """How to assign labelled rows to the training, validation and test splits."""

    split: str = option(
        "grouped",
        "grouped is stratified and keeps near-duplicates together; paper is the paper's plain shuffle.",
        choices=("grouped", "paper"),
    )
    split_seed: int = option(42, "Seeds the split.", **SEED_RULES)
    group_column: str = option("", "Rows that share a value in this column, such as an outlet, stay in one split.")
    test_fraction: float = option(0.3, "Fraction of the rows to test on.", least=0.001, below=1)
    validation_fraction: float = option(0.1, "Fraction of the remaining rows to validate on.", least=0.001, below=1)
    test_data: str = option("", "A labelled file or directory to test on, instead of part of --data.", exists=True)
    train_rows: int = option(0, "Train on only this many of the training rows, to see what few labels give.")
    train_rows_seed: int = option(0, "Seeds the choice of those rows.", **SEED_RULES)
    extra_data: str = option("", "More labelled rows to train on and never test on, such as recent news.", exists=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.split == "paper" and (self.group_column or self.test_data):
            raise UserError("--split=paper fixes the test rows. Leave it out to use --group_column or --test_data.")
