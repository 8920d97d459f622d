"""A column of labels, and when two spellings are one label."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sim.files.numbers import MISSING

_UNSEEN_OR_FULL_STOP = re.compile(r"[\x00\u200b\ufeff]|(?<=[^\W\d])\.$")
_WHOLE_NUMBER = re.compile(r"^(-?\d+)[.,]0*$")


@dataclass(frozen=True)
class Labels:
    """A column of labels."""

    codes: NDArray[Any]  # places in `levels`, or −1 for a missing value
    levels: list[Any]  # as they were given, but for surrounding spaces

    @classmethod
    def of(cls, column: pd.Series, *, declared: bool = False) -> "Labels":
        """A column's labels. Spellings that differ only in surrounding spaces are one level.

        If the user has `declared` them labels, NA is one too, unless the others are numbers.
        """
        codes, found = pd.factorize(column.array)
        if column.dtype.kind in "biuf":
            return cls(codes, found.tolist())
        given = [_trimmed(level) for level in found.tolist()]
        present = [None if str(level).lower() in MISSING else level for level in given]
        if declared and "NA" in given and not _are_codes(present):
            present = ["NA" if level == "NA" else label for level, label in zip(given, present, strict=True)]
        tidy = pd.Series(present, dtype=object)
        new_codes, levels = pd.factorize(tidy)
        return cls(np.append(new_codes, -1)[codes], levels.tolist())  # the code −1 picks the appended −1

    def __getitem__(self, rows: NDArray[Any]) -> "Labels":
        """Some rows, with only the levels that they use."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        if len(used) and used[0] < 0:  # missing values keep their code
            used, codes = used[1:], codes - 1
        return Labels(codes, [self.levels[code] for code in used])

    @cached_property
    def keys(self) -> list[str]:
        """The levels in a form that two files agree on: 1, 1.0 and "1" are one, as are "A" and "a"."""
        return list(map(_key, self.levels))


def _key(level: Any) -> str:
    text = _UNSEEN_OR_FULL_STOP.sub("", unicodedata.normalize("NFKC", str(level)))
    return _WHOLE_NUMBER.sub(r"\1", " ".join(text.split())).casefold()


def _trimmed(level: Any) -> Any:
    return unicodedata.normalize("NFC", level.strip()) if isinstance(level, str) else level


def _are_codes(levels: list[Any]) -> bool:
    """Whether there are levels, and all are numbers. None stands for a missing value."""
    present = pd.Series(levels, dtype=object).dropna()
    return not present.empty and bool(pd.to_numeric(present, errors="coerce").notna().all())
