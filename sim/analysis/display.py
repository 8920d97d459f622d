"""What the results of all analyses have in common: how they show themselves, and look-ups by name."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import pandas as pd


class Displayed(ABC):
    """A result that shows itself as a few paragraphs and a table, in a terminal and in a notebook."""

    @abstractmethod
    def paragraphs(self) -> list[str]:
        """The result in words."""

    @abstractmethod
    def display(self) -> pd.DataFrame:
        """The table that goes with those words."""

    def __repr__(self) -> str:
        return "\n\n".join([*self.paragraphs(), self.display().to_string(index=False)])

    def _repr_html_(self) -> str:
        words = "".join(f"<p>{escape(text)}</p>" for text in self.paragraphs())
        return words + str(self.display().to_html(index=False))


class Record(Mapping[str, Any]):
    """The base of a dataclass whose fields can also be looked up by name, as in `diagnostics["bias"]`."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))
