"""Pairing the band files of two scenes, such as `0601_B2.TIF` and `0617_B2.TIF`, by their names."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Sequence

Words = tuple[str, ...]

#: A band's number in a file of several, the `0601` of `0601b2`, or any other run of letters and digits.
_WORD = re.compile(r":\d+$|[^\W_]*?\d(?=[a-z]+\d)|[^\W_]+")


def _words(name: str) -> Words:
    """B02 is b2."""
    return tuple(_WORD.findall(re.sub(r"(?<!\d)0+(?=\d)", "", name.casefold())))


def _shared_length(names: Iterable[Iterable[str]]) -> int:
    return len(list(itertools.takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))


def _own_parts(names: Sequence[str]) -> dict[str, Words]:
    """What tells each name from the others: its words, without those that all start or end with."""
    words = list(map(_words, names))
    start, end = _shared_length(words), _shared_length(map(reversed, words))
    return {name: each[start : len(each) - end] for name, each in zip(names, words, strict=True)}


def _holds(words: Words, part: Words) -> bool:
    return any(words[start : start + len(part)] == part for start in range(len(words)))


def pair_files(trained: Sequence[str], later: Sequence[str]) -> dict[str, str]:
    """The later file for each of the `trained` that has just one: of the same name, or with the same part."""
    pairs = {name: name for name in trained if trained.count(name) == later.count(name) == 1}
    ours, theirs = (_own_parts([name for name in names if name not in pairs]) for names in (trained, later))
    for name, part in ours.items():
        # With more or fewer files, a longer or a shorter part tells the later ones apart.
        found = [other for other in theirs if theirs[other] == part] or [
            other for other in theirs if _holds(_words(other), part)
        ]
        if part and len(found) == 1 and trained.count(name) == later.count(found[0]) == 1:
            pairs[name] = found[0]
    taken = list(pairs.values())
    return {name: other for name, other in pairs.items() if taken.count(other) == 1}


def show_another_order(trained: Sequence[str], later: Sequence[str]) -> bool:
    """Whether a word that tells files apart in both scenes is at other positions in the later one."""
    ours, theirs = (
        [{word for word in parts[name] if word[0] != ":"} for name in names]
        for names in (trained, later)
        for parts in [_own_parts(names)]
    )
    shared = set().union(*ours) & set().union(*theirs)
    return any(before & shared != now & shared for before, now in zip(ours, theirs, strict=True))
