"""How large a user's file may be once it is unpacked."""

from typing import NamedTuple

from fnf_tf.utils.errors import UserError

# A cell is held in memory several times over, at up to 4 bytes for each character.
MAX_CELL_CHARACTERS = 20_000_000


class Limits(NamedTuple):
    """The limits on one input, including all that it contains.

    Attributes:
        max_unpacked_bytes: For a zip archive, and for the formats that are one: xlsx, ods and docx.
        max_file_count: For a zip archive.
        max_cell_count: For a workbook, over all sheets. Empty cells count if a filled one is beyond them.
        is_upload: Whether the input came from a server's client. Its name is then not logged, and a parser whose
            memory use cannot be predicted is isolated or not run.
    """

    max_unpacked_bytes: int
    max_file_count: int
    max_cell_count: int
    is_upload: bool = False


DEFAULT_LIMITS = Limits(2_000_000_000, 100_000, 20_000_000)
UPLOAD_LIMITS = Limits(100_000_000, 1_000, 2_000_000, is_upload=True)


def create_cell_size_error(location: object) -> UserError:
    """Returns the error for a cell of over `MAX_CELL_CHARACTERS` in the file or row `location`."""
    return UserError(
        f"{location} has a cell of over {MAX_CELL_CHARACTERS:,} characters. Shorten it, or close its quotation.",
        "cell_too_large",
        limit=MAX_CELL_CHARACTERS,
    )
