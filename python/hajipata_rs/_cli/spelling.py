"""Telling when two texts are one name, typed in two ways."""

import unicodedata
from collections.abc import Callable, Iterable
from typing import Any


def composed(text: str) -> str:
    """Without the differences that cannot be seen: spacing and Unicode form."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def plain_spelling(label: str) -> str:
    """What is left of a label without the differences that slips of typing make."""
    words = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
    # Single letters are commonly told apart by case.
    return words if len(words) > 1 else label


def refuse_lookalikes(
    labels: Iterable[str], where: str, known: dict[Any, str], spelling: Callable[[str], Any] = plain_spelling
) -> None:
    """`known` has the earlier labels by their `spelling`, and gets these too."""
    for label in labels:
        if (earlier := known.setdefault(spelling(label), label)) != label:
            raise ValueError(
                f"the labels {earlier!a} and {label!a} in {where} differ only in case, spacing, a full stop, "
                "Unicode form or the way a number is written: spell them alike, or pass --exact-labels if "
                "they are different classes"
            )
