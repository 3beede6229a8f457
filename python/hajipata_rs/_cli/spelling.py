"""Telling when two labels are one name, typed in two ways."""

import unicodedata


def plain_spelling(label: str) -> str:
    """What is left of a label without the differences that slips of typing make."""
    words = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
    # Single letters are commonly told apart by case.
    return words if len(words) > 1 else label
