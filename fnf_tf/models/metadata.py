"""What a detector tells its users about itself. None of it changes a score."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Metadata:
    """Each field is None if it is unknown.

    Args:
        language: The BCP 47 code of the training articles' language.
        data_end: The ISO year, month or date of the newest training article.
        positive_class: The class whose wrong verdict harms an author, if the detector has one.
    """

    language: str | None = None
    data_end: str | None = None
    positive_class: str | None = None

    def merge_values(self, **values: str | None) -> "Metadata":
        """Returns a copy with those of `values` that are not empty."""
        return dataclasses.replace(self, **{name: value for name, value in values.items() if value})
