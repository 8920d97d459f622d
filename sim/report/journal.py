"""Tables of a run's results, laid out as a paper would have them."""

from pathlib import Path
from typing import Any

import pandas as pd

from sim.errors import InputError, argument, require
from sim.files.text import as_text
from sim.files.whole import write_text
from sim.report.rounding import rounded
from sim.report.selection import FAILURES, Labels, Names, Selection, listed
from sim.report.tables import as_latex, as_markdown
from sim.study.results.jackknife import Measured
from sim.study.results.run import Run

_OWN = ("estimator", "metric")  # what tells numbers apart, beside the factors
_MOST_SHOWN = 60  # rows


class Table(pd.DataFrame):  # type: ignore[misc]
    """A data frame whose results are `Measured`. It shows and writes each column with one precision."""

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    def to_markdown(self, path: str | Path | None = None, *, decimals: int | None = None, errors: bool = True) -> str:
        """The table in Markdown. The arguments are those of `to_latex`."""
        return _written(as_markdown(self._rounded(decimals, errors=errors)), path)

    def to_latex(self, path: str | Path | None = None, *, decimals: int | None = None, errors: bool = True) -> str:
        r"""The table as a `tabular` that needs no package.

        Args:
            path: A file to write it to.
            decimals: For every result. By default, a column gets two digits of its typical Monte-Carlo error.
            errors: Whether each result has its Monte-Carlo error, in brackets.

        Returns:
            The text.

        Example:
            >>> table = Table({"n": [10, 40], "bias": [Measured.unpaired(b, 0.02) for b in (-0.1234, 0.05)]})
            >>> print(*table.to_latex().splitlines()[4:6], sep="\n")
            10 & $-$0.123 (0.020) \\
            40 & 0.050 (0.020) \\
        """
        return _written(as_latex(self._rounded(decimals, errors=errors)), path)

    def _rounded(self, decimals: int | None = None, *, errors: bool = True) -> pd.DataFrame:
        is_valid = decimals is None or (isinstance(decimals, int) and decimals >= 0)
        require(is_valid, "decimals", decimals, "a whole number, at least 0")
        has_labels_in_index = any(name is not None for name in self.index.names)
        return rounded(self.reset_index() if has_labels_in_index else self, decimals, errors=errors)

    def _shown(self) -> pd.DataFrame:
        text = self._rounded()
        return pd.DataFrame(as_text(text).rows, columns=text.columns)

    def __repr__(self) -> str:
        return str(self._shown().to_string(index=False, max_rows=_MOST_SHOWN))

    def _repr_html_(self) -> str:
        return str(self._shown().to_html(index=False, max_rows=_MOST_SHOWN, border=0))


def _written(text: str, path: str | Path | None) -> str:
    if path is not None:
        write_text(text, Path(path).expanduser())
    return text


def table(run: Run, metrics: Names, rows: Names, columns: Names, estimators: Names, labels: Labels | None) -> Table:
    """See `sim.finished.Run.table`."""
    chosen = listed(metrics) or _all_metrics(run, listed(estimators) or run.estimators)
    selection = Selection.of(run, chosen, estimators, labels)
    down, across = _layout(selection, listed(rows), listed(columns))

    grid: dict[tuple[Any, ...], dict[tuple[Any, ...], Any]] = {}
    order = {"metric": chosen, "estimator": selection.estimators}
    records = selection.rows.to_dict("records")
    for record in records:
        number = Measured.unpaired(record["value"], record["mcse"])
        row = grid.setdefault(tuple(record[name] for name in down), {})
        row[tuple(record[name] for name in across)] = int(number.value) if record["metric"] == FAILURES else number
    for name in selection.run.study.columns.values():
        order[name] = list(dict.fromkeys(record[name] for record in records))

    def in_order(keys: Any, names: list[str]) -> list[tuple[Any, ...]]:
        return sorted(keys, key=lambda key: [order[name].index(level) for name, level in zip(names, key, strict=True)])

    column_keys = in_order({key for row in grid.values() for key in row}, across)
    body = [
        [*(_level(selection, *pair) for pair in zip(down, key, strict=True)), *map(grid[key].get, column_keys)]
        for key in in_order(grid, down)
    ]
    headers = [(selection.label(name), *[""] * (len(across) - 1)) for name in down]
    headers += [tuple(_heading(selection, *pair) for pair in zip(across, key, strict=True)) for key in column_keys]
    index = pd.MultiIndex.from_tuples(headers) if len(across) > 1 else [header[0] for header in headers]
    return Table(pd.DataFrame(body, columns=index, dtype=object).infer_objects())


def _all_metrics(run: Run, estimators: list[str]) -> list[str]:
    shown = run.summary[run.summary["estimator"].isin(estimators)]
    failures = [FAILURES] if shown["failures"].any() else []
    return [*dict.fromkeys(shown["metric"]), *failures]


def _layout(selection: Selection, rows: list[str], columns: list[str]) -> tuple[list[str], list[str]]:
    """What runs down the table and what runs across. Whatever the user did not place goes where there is room."""
    down = [selection.column("rows", name, _OWN) for name in rows]
    across = [selection.column("columns", name, _OWN) for name in columns]
    if both := [name for name in down if name in across]:
        raise InputError(f"{argument('rows')} and {argument('columns')} both have {both[0]}; keep it in one")
    rest = [name for name in (*selection.factors([*down, *across]), "estimator") if name not in (*down, *across)]
    if down and not across:
        across, rest = rest, []
    # Metrics go across, since a column has one precision. A single one needs no heading beside others.
    if "metric" not in (*down, *across) and (not across or selection.rows["metric"].nunique() > 1):
        across = ["metric", *across]
    if not across:
        raise InputError(f"{argument('rows')} leaves nothing for the columns; take out metric, say")
    return [*down, *rest], across


def _level(selection: Selection, name: str, level: Any) -> Any:
    return selection.looks[level].label if name == "estimator" else selection.label(level)


def _heading(selection: Selection, name: str, level: Any) -> Any:
    """A number alone would not say what it is."""
    if isinstance(level, str) or level in selection.labels:
        return _level(selection, name, level)
    return selection.setting(name, level)
