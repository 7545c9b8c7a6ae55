"""The one exception that commands print without a traceback."""

from typing import Any


class UserError(Exception):
    """An error that the user can correct.

    Args:
        message: One line, with the cause and the fix.
        code: A stable identifier of the cause, for a caller that words the error itself, as the page does.
        **parameters: The JSON-serializable values that such a wording needs.
    """

    def __init__(self, message: str, code: str = "", **parameters: Any) -> None:
        super().__init__(message)
        self.code, self.parameters = code, parameters
