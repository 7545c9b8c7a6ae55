"""The caveat in human-readable results, and the display of numbers and users' text."""

CAVEAT = "The detector recognises the writing style of flagged sites. It does not check facts."


def replace_control_characters(text: str) -> str:
    """Replaces unprintable characters with spaces, so that `text` cannot send control codes to a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def format_excerpt(text: str, length: int) -> str:
    """Returns a prefix of `text` on one line, of at most `length` characters."""
    prefix = " ".join(text[: 4 * length].split())
    return prefix if len(prefix) <= length else f"{prefix[: length - 3]}..."


def format_percent(fraction: float | None) -> str:
    return "n/a" if fraction is None else f"{fraction:.1%}"
