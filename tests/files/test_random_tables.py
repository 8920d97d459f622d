"""Random tables, in every format and style and with damage: each is read as it was meant, or refused by cause."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from sim import InputError
from sim.files.columns import Table
from sim.files.read import read_table

SEED = 0
KINDS = {"region": "category", "joined": "either", "share": "either", "spend": "number"}
TEXT = ["csv", "tsv", "csv.gz", "csv.bz2", "csv.xz", "csv.zst", "csv.zip", "csv.tar.gz"]
TYPED = ["xlsx", "parquet", "dta", "sav", "xpt"]
DATE_FORMS = {"%Y-%m-%d": None, "%d %b %Y": None, "%d/%m/%Y": "dmy", "%d.%m.%y": "dmy", "%m/%d/%Y": "mdy"}
# What the refusal of each kind of damage must say. None may not be refused.
DAMAGE = {
    "none": None,
    "blank rows": None,
    "two lines in a cell": None,
    "named totals": None,
    "unnamed totals": "sum of the other rows",
    "open quote": "opens a quote",
    "errors": "'#REF!' in row",
    "slip": "'about 5' in row",
}


def random_table(rng):
    rows = rng.integers(8, 40)
    return pd.DataFrame(
        {
            "region": [*rng.choice(["NA", "Zürich", "€5", "a, b; c"], rows - 1), "EU"],
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(rng.choice([12, 900]), size=rows), "D"),
            "share": rng.integers(100, size=rows) / 100,
            "spend": rng.uniform(500, 1500, rows).round(rng.choice([0, 2])),
            "note": "ok",
        }
    )


@dataclass
class Style:
    decimal: str
    grouped: bool
    money: str
    date_form: str

    @classmethod
    def random(cls, rng):
        money = rng.choice(["{}", "${}", "{} €"])
        decimal = "." if "$" in money else rng.choice([".", ","])
        return cls(str(decimal), bool(rng.integers(2)), str(money), str(rng.choice(list(DATE_FORMS))))

    def number(self, value):
        text = f"{value:{',' if self.grouped else ''}.2f}".removesuffix(".00")
        return self.money.format(text.translate(str.maketrans(",.", ".,")) if self.decimal == "," else text)

    def written(self, frame):
        return frame.assign(
            joined=frame["joined"].dt.strftime(self.date_form),
            share=frame["share"].map("{:.0%}".format, na_action="ignore"),
            spend=frame["spend"].map(self.number),
        )


def with_totals(frame, damage):
    if "totals" not in damage:
        return frame
    row = {"spend": frame["spend"].sum(), "note": "Total" if damage == "named totals" else ""}
    return pd.concat([frame, pd.DataFrame([row])], ignore_index=True)


def damaged(frame, damage, row):
    frame = frame.copy()
    match damage:
        case "blank rows":
            frame = frame.reindex([*range(row), -1, *range(row, len(frame))])
        case "two lines in a cell":
            frame.loc[row, "note"] = "first, line\nsecond"
        case "open quote":
            frame.loc[row, "note"] = "QUOTEcall back"
        case "errors":
            frame.loc[row] = "#REF!"
        case "slip":
            frame.loc[row, "share"] = "about 5"
    return frame


def save(frame, path, suffix, rng):
    if suffix in TEXT:
        separator = "\t" if suffix == "tsv" else str(rng.choice(list(",;|")))
        text = frame.to_csv(index=False, sep=separator, lineterminator=str(rng.choice(["\n", "\r\n"])))
        text = rng.choice(["", "Sales, 2024\n\n"]) + text.replace("QUOTE", '"')
        data = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        if suffix == "csv.zst":
            path.write_bytes(pa.compress(data, "zstd", asbytes=True))
        else:
            with pd.io.common.get_handle(path, "wb", compression="infer", is_text=False) as file:
                file.handle.write(data)
    elif suffix == "xlsx":
        frame.to_excel(path, index=False, startrow=rng.integers(3), startcol=rng.integers(3))
    elif suffix == "parquet":
        frame.to_parquet(path, index=False)
    else:
        getattr(pyreadstat, "write_xport" if suffix == "xpt" else f"write_{suffix}")(frame, path)


def read_as_told(path, answers):
    """Read a file, and answer each question that a refusal asks."""
    options = {}
    while True:
        try:
            return Table(read_table(path, list(KINDS)), "table", KINDS, **options)
        except InputError as error:
            asked = [name for name in answers if f"{name}=" in str(error) and name not in options]
            if not asked:
                raise
            assert re.search(r"row \d+", str(error))
            options[asked[0]] = answers[asked[0]]


@pytest.mark.parametrize("suffix", TEXT + TYPED)
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_table_is_read_as_it_was_meant_or_refused_by_cause(suffix, damage, tmp_path):
    rng = np.random.default_rng([SEED, *f"{suffix} {damage}".encode()])
    clean, style = random_table(rng), Style.random(rng)
    frame = with_totals(clean, damage)
    if suffix in TEXT or damage in ("errors", "slip") or rng.integers(2):
        frame = style.written(frame)
    path = tmp_path / f"table.{suffix}"
    save(damaged(frame, damage, row=rng.integers(len(clean) - 1)), path, suffix, rng)

    answers = {"decimal": style.decimal, "date_order": DATE_FORMS[style.date_form]}
    if cause := None if damage == "open quote" and suffix in TYPED else DAMAGE[damage]:
        with pytest.raises(InputError, match=cause):
            read_as_told(path, answers)
        if damage != "unnamed totals":
            return
        answers["totals"] = "drop"
    table = read_as_told(path, answers)
    regions = table.labels("region")
    assert [regions.levels[code] for code in regions.codes] == clean["region"].tolist()
    assert table.numbers("joined").tolist() == (clean["joined"] - pd.Timestamp("1970-01-01")).dt.days.tolist()
    assert table.numbers("share") == pytest.approx(clean["share"].to_numpy())
    assert table.numbers("spend") == pytest.approx(clean["spend"].to_numpy())
