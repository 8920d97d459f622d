"""What cells mean, and the ordinary columns on which each rule must not fire."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sim import InputError
from sim.files.columns import Labels, Table
from sim.files.design import Design


def table(cells, kind="either", separator=None, **options):
    frame = pd.DataFrame({"x": cells})
    frame.attrs["separator"] = separator
    return Table(frame, "t", {"x": kind}, **options)


def days(*texts):
    return pytest.approx([pd.Timestamp(text).timestamp() / 86400 for text in texts], abs=1e-7, rel=0)


@pytest.mark.parametrize("kind", ["number", "either"])
@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["46%", "7.5 %", "-120%", "0"], [0.46, 0.075, -1.2, 0]),
        (["$61", "$1,234", "-$5", "$-5", "($7)", "8"], [61, 1234, -5, -5, -7, 8]),
        (["1.234,50 €", "€ 7", "3,5\xa0€"], [1234.5, 7, 3.5]),
        (["R$ 5,50", "R$6"], [5.5, 6]),
        (["CHF 1'200.50", "3 chf"], [1200.5, 3]),
        (["(12.5)", "3-", "−4", "12,34,567"], [-12.5, -3, -4, 1234567]),
        (["yes", "No"], [1, 0]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers, kind):
    assert table(cells, kind).numbers("x").tolist() == pytest.approx(numbers)


@pytest.mark.parametrize("cells", [["$5", "€6"], ["46%", "46"]])
def test_a_column_has_one_unit(cells):
    with pytest.raises(InputError, match=r"in row 0 but .* in row 1; write all in one unit"):
        table(cells)


@pytest.mark.parametrize("separator", [",", "\t", ";", "|", None])
def test_dots_beside_hundreds_are_doubtful_in_any_file(separator):
    cells = ["887"] * 600 + ["1.090"]
    with pytest.raises(InputError, match=r"'1\.090' in row 600 .* decimal=','"):
        table(cells, separator=separator)
    assert table(cells, separator=separator, decimal=",").numbers("x")[-1] == 1090


@pytest.mark.parametrize(
    ("cells", "separator"),
    [(["1.090", "2.500"], ","), (["1.125", "2"], ","), (["1.090", "887", "0.250"], "\t"), (["1.090", "88.7"], ";")],
)
def test_dots_that_are_decimal_points(cells, separator):
    assert table(cells, separator=separator).numbers("x").tolist() == list(map(float, cells))


@pytest.mark.parametrize(
    "cells",
    [
        pd.array([Decimal("1.090"), Decimal("2.500")], pd.ArrowDtype(pa.decimal128(12, 3))),
        pd.array([Decimal("1.090"), 2.5], object),
        pd.array([1.090, "2,5"], object),
        pd.Categorical([1.090, 2.5]),
    ],
)
def test_a_decimal_comma_leaves_typed_numbers_alone(cells):
    assert table(cells, "number", decimal=",").numbers("x").tolist() == [1.09, 2.5]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*map(str, range(50)), "ca. 5"], "'ca. 5' in row 50"),
        (["0", "1"] * 50 + ["l"], "'l' in row 100"),
        (["<LOD"] * 80 + [*map(str, range(20))], "80 cells with no number"),
        ([f"{weight} kg" for weight in range(50, 90)] * 5, "numbers with a unit"),
        ([f"2024-01-{day:02}" for day in range(1, 29)] + ["never"] * 9, "9 cells with no date"),
        (["2024-01-30", "2024-01-31", "2024-02-31"], "'2024-02-31' in row 2"),
    ],
)
def test_numbers_or_dates_with_slips_are_refused_unless_declared_labels(cells, message):
    with pytest.raises(InputError, match=f"{message}.*categorical"):
        table(cells)
    assert len(table(cells, "category").labels("x").levels) == len(set(cells))


@pytest.mark.parametrize(
    ("levels", "remarked"),
    [
        (["€5", "€10", "free"], True),
        (["0", "1", "2", "3+"], True),
        (["yes", "no"] * 20 + ["maybe"], False),
        (["NO", "SE", "DK"], False),
        (["18-24", "25-34", "65+"], False),
        (["1.2.10", "1.3.11", "10.15.7"], False),
        (["2011-12", "2022-23", "2023-24"], False),
        (["20-45-67", "40-11-99"], False),
        (["May", "June", "Monday"], False),
        (["08:00", "09:30"], False),
        (["1st", "2nd", "3 months"], False),
        ([f"Store {number}" for number in range(30)], False),
    ],
)
def test_labels_that_only_resemble_numbers_or_dates(levels, remarked):
    read = table(levels * 10)
    assert isinstance(read.columns["x"], Labels)
    assert bool(read.remarks) == remarked


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y", "%d %b %Y", "%d-%b-%y"),
        *("%d%b%Y", "%B %d, %Y", "%a, %d %B %Y", "%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%S.%f%z"),
    ],
)
def test_dates_in_text_match_the_standard_library(form):
    times = pd.date_range("1968-12-31 00:30", "2028-12-31", freq="9001h", tz="-03:30")
    if "%z" not in form:
        times = times.tz_localize(None)
    if ":" not in form:
        times = times.normalize()
    assert table(times.strftime(form)).numbers("x") == days(*times)


@pytest.mark.parametrize(
    "cells",
    [
        pd.to_datetime(["2024-01-01", "2024-03-01"]),
        pd.to_datetime(["2024-01-01 01:00+01:00", "2024-03-01 01:00+01:00"]),
        [date(2024, 1, 1), date(2024, 3, 1)],
        pd.array([date(2024, 1, 1), date(2024, 3, 1)], pd.ArrowDtype(pa.date32())),
        pd.period_range("2024-01", periods=3, freq="M")[::2],
        ["Jan 2024", "March 2024"],
    ],
)
def test_typed_dates_and_months(cells):
    assert table(cells).numbers("x") == days("2024-01-01", "2024-03-01")
    with pytest.raises(InputError, match="holds dates, such as"):
        table(cells, "number")


def test_the_order_of_day_and_month():
    with pytest.raises(InputError, match="'01/02/2024' in row 1, whose day and month could be swapped"):
        table(["01/01/2024", "01/02/2024"])
    assert table(["01/02/2024"], date_order="dmy").numbers("x") == days("2024-02-01")
    assert "with the month first" in table(["01/02/2024", "01/13/2024"]).remarks[0]
    with pytest.raises(InputError, match="no date that has the day first; the first is '01/13/2024'"):
        table(["01/02/2024", "01/13/2024"], date_order="dmy")


def test_dates_that_a_spreadsheet_has_half_converted():
    """With the other country's order, it swaps the day and the month where it can, and leaves the rest as text."""
    cells = [date(2024, day, 3) if day <= 12 else f"{day}/03/2024" for day in range(1, 29)]
    with pytest.raises(InputError, match="may have swapped"):
        table(cells)


def test_a_date_for_each_row_is_no_identifier():
    assert Design.of([table(pd.date_range("2024-01-01", periods=99))], ["x"]).kinds == {"x": "date"}


def test_na_is_missing_among_numeric_codes_and_undeclared_labels():
    assert table(["NA", "ZA", "", "n/a"], "category", drop_missing=True).labels("x").levels == ["NA", "ZA"]
    assert table(["NA", "1", "2"], "category", drop_missing=True).dropped == 1
    assert table(["NA", "a", "b"], "label", drop_missing=True).dropped == 1


def test_spellings_of_one_label():
    spellings = ["South West", "south  west.", "SOUTH\nWEST", "south\xa0west\0", "\u200bsouth west"]
    assert Design.of([table([*spellings, "southwest"])], ["x"]).names[1:] == ["x = southwest"]


def test_lists_are_refused_by_name():
    with pytest.raises(InputError, match="column 'x' holds lists"):
        table([["a"], []])


def sales(rows=30):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"shop": np.repeat(list("abc"), rows // 3), "x": rng.normal(50, 20, rows).round(1)})


def summary(name, value):
    return pd.DataFrame({"shop": [name], "x": [round(value, 2)]})


def with_subtotals(frame):
    parts = [pd.concat([part, summary(f"{shop} Total", part.x.sum())]) for shop, part in frame.groupby("shop")]
    return [*parts, summary("Grand Total", frame.x.sum())]


@pytest.mark.parametrize(
    "parts",
    [
        lambda frame: [frame, summary("TOTAL:", frame.x.sum())],
        lambda frame: [summary("Totals", frame.x.sum()), frame],
        lambda frame: [frame, summary("Sum", frame.x.sum()), summary("Average", frame.x.mean())],
        lambda frame: [frame, summary("Gesamt", frame.x.sum()), summary("Source: us", np.nan)],
        with_subtotals,
    ],
)
def test_named_totals_are_left_out(parts):
    frame = pd.concat(parts(sales()), ignore_index=True)
    read = Table(frame, "t", {"x": "number"}, drop_missing=True)
    assert read.numbers("x").tolist() == frame.x[read.kept].tolist() == sales().x.tolist()
    assert "of totals" in read.remarks[0]
    assert len(Table(frame, "t", {"x": "number"}, drop_missing=True, totals="keep")) == frame.x.count()


@pytest.mark.parametrize("row", [summary("", sales().x.sum()), summary("Total", 9000)])
def test_doubtful_totals_are_left_to_the_user(row):
    frame = pd.concat([sales(), row], ignore_index=True)
    with pytest.raises(InputError, match=r"row 30 .*totals='drop'.*totals='keep'"):
        Table(frame, "t", {"x": "number"})
    assert [len(Table(frame, "t", {"x": "number"}, totals=choice)) for choice in ("drop", "keep")] == [30, 31]


@pytest.mark.parametrize("names", [["Total", "Shell", "BP"], ["poor", "average", "good"], ["all", "some"]])
def test_ordinary_rows_are_never_totals(names):
    rng = np.random.default_rng(0)
    for rows in (4, 6, 8, 12, 30, 200):
        for _ in range(15):
            columns = {
                "event": rng.random(rows) < 2 / rows,
                "count": rng.poisson(1, rows),
                "sign": rng.choice([-1, 1], rows),
                "same": np.full(rows, 0.5),
                "noise": rng.normal(size=rows).round(1),
                "skewed": rng.lognormal(0, 1, rows).round(2),
                "row": np.arange(rows),
            }
            read = Table(
                pd.DataFrame(columns).assign(name=rng.choice(names, rows)), "t", dict.fromkeys(columns, "either")
            )
            assert len(read) == rows
