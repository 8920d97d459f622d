"""Each kind of file: no row vanishes, no text changes, and other columns come back as they were."""

import zipfile
from datetime import date
from decimal import Decimal
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from sim import InputError
from sim.files.columns import Table
from sim.files.read import read_table
from sim.files.write import write_rows

pytestmark = pytest.mark.usefixtures("write")


def read(text, columns=("x",)):
    Path("a.csv").write_text(text, "utf-8", newline="")
    return read_table(Path("a.csv"), columns)


@pytest.mark.parametrize(
    "rows",
    [
        '2,"call back\n3,ok\n4,ok\n',
        '2,"call back\n3,ok',
        '2,"call back\n3,ok\n4,"urgent\n5,ok\n',
        '2,"call back\n3,ok\n4,"a, b"\n',
        '2,"call back\n3,ok\n4,a screen of 5"\n5,ok\n',
        '"2,ok\n3,ok\n',
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_an_unclosed_quote_swallows_no_rows(rows, line_end):
    with pytest.raises(InputError, match="row 3 opens a quote"):
        read(f"x,note\n1,ok\n{rows}".replace("\n", line_end))


@pytest.mark.parametrize("note", ['"1 High St\nTown, County"', '"a ""b""\n\nc"', '5" screen', '"big" one', '"1\n2"'])
def test_proper_quotes_and_harmless_ones(note):
    assert read(f'x,note\n1,{note}\n2,"two\nlines"\n')["x"].tolist() == ["1", "2"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_euro_signs_in_each_encoding(encoding):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame({"age": rng.integers(18, 80, 2000), "plan": rng.choice(["€5", "€10", "free"], 2000)})
        frame.to_csv("a.csv", index=False, encoding=encoding)
        assert read_table(Path("a.csv"), ["plan"])["plan"].tolist() == frame["plan"].tolist()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", b"\xef\xbb\xbf", "is empty"),
        ("a.csv", bytes(range(256)), "is not text"),
        ("a.csv.gz", b"x\n1\n", "a.csv.gz cannot be read"),
        ("a.dta", b"x\n1\n", "a.dta cannot be read"),
        ("a.xlsx", b"PKx\n1\n", "a.xlsx cannot be read"),
        ("a.xlsx", bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504), "If it has a password"),  # a locked one starts so
    ],
)
def test_what_is_no_table(name, data, message):
    Path(name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_table(Path(name), ["x"])


def test_an_archive_must_hold_one_file():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("data/a.csv", "x\n1\n")
        archive.writestr("__MACOSX/data/._a.csv", "junk")
    assert len(read_table(Path("a.zip"), ["x"])) == 1
    with zipfile.ZipFile("a.zip", "a") as archive:
        archive.writestr("b.csv", "x\n2\n")
    with pytest.raises(InputError, match="holds 2 files"):
        read_table(Path("a.zip"), ["x"])


def test_rows_of_spreadsheet_errors_are_not_blank_rows():
    pd.DataFrame({"x": [1, "#REF!", 3], "y": [1, "#REF!", 3]}).to_excel("a.xlsx", index=False, startrow=2)
    frame = read_table(Path("a.xlsx"), ["x"])
    with pytest.raises(InputError, match="'#REF!' in row 5"):
        Table(frame, "t", {"x": "number"})
    assert Table(frame, "t", {"x": "number"}, drop_missing=True).dropped == 1


def test_rows_without_values_are_counted_where_they_are_no_layout():
    pd.DataFrame({"x": [1, None, 3], "y": ["a", None, "c"]}).to_parquet("a.parquet")
    for frame in (read_table(Path("a.parquet"), ["x"]), read("x\n1\n\n3\n")):
        assert "skipped 1 row with no values" in Table(frame, "t", {"x": "number"}).remarks[0]
    assert not Table(read("x\n1\n3\n\n"), "t", {"x": "number"}).remarks


@pytest.mark.parametrize(("name", "save"), [("a.dta", pyreadstat.write_dta), ("a.sav", pyreadstat.write_sav)])
def test_labelled_codes_are_categories_unless_a_number_is_needed(name, save):
    labels = {"region": {1: "north", 2: "south"}, "rating": {1: "low", 5: "high"}, "works": {0: "idle", 1: "busy"}}
    save(pd.DataFrame({"region": [2, 1], "rating": [1, 3], "works": [1, 0]}), name, variable_value_labels=labels)
    table = Table(read_table(Path(name), []), "t", {"region": "either", "rating": "either", "works": "number"})
    assert table.labels("region").levels == ["south", "north"]
    assert (table.numbers("rating").tolist(), table.numbers("works").tolist()) == ([1, 3], [1, 0])


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.zsav", partial(pyreadstat.write_sav, compress=True)),
        ("a.por", pyreadstat.write_por),
        ("a.xpt", pyreadstat.write_xport),
    ],
)
def test_the_rarer_formats_of_spss_and_sas_keep_numbers_and_labels(name, save):
    save(pd.DataFrame({"arm": ["old", "new"], "spend": [1.5, -2]}), name)
    table = Table(read_table(Path(name), []), "t", {"arm": "either", "spend": "number"})
    assert table.numbers("spend").tolist() == [1.5, -2]
    assert table.labels("arm").levels == ["old", "new"]


TARGET = pa.table(
    {
        "id": [None, 2**60 + 1, 2**60 + 2],
        "tags": [["ä"], [], None],
        "photo": [b"\xff\x00", None, b"a"],
        "home": [{"floor": 1}, None, {"floor": 2}],
        "price": [Decimal("1.10"), None, Decimal("2.00")],
        "born": [date(1990, 1, 2), None, None],
        "score": pa.array([1.1, None, 2], pa.float32()),
        "member": [True, None, False],
        "age": [20, 30, 40],
    }
)


def test_the_target_s_other_columns_come_back_unchanged(cli):
    pd.DataFrame({"age": range(20, 60, 2), "offer": ["a", "b"] * 10, "profit": np.sin(range(20))}).to_csv("log.csv")
    pq.write_table(TARGET, "target.parquet")
    words = "policy log.csv target.parquet --action offer --reward profit --context age --lipschitz 1 --noise 1"
    for output in ("out.parquet", "out.csv"):
        assert cli(*words.split(), "--output", output)[0] == 0
    assert pq.read_table("out.parquet").select(TARGET.column_names).equals(pq.read_table("target.parquet"))
    assert pd.read_parquet("out.parquet")["id"].tolist()[1:] == [2**60 + 1, 2**60 + 2]
    lines = Path("out.csv").read_text("utf-8").splitlines()
    assert lines[1].startswith(',"[""ä""]",ff00,"{""floor"": 1}",1.10,1990-01-02,1.1,True,20,')
    assert lines[2].startswith("1152921504606846977,[],,,,,,,30,")


def test_bytes_and_views_of_text_can_be_labels():
    pq.write_table(pa.table({"a": pa.array("xyx", pa.string_view()), "b": [b"\xff", b"y", b"\xff"]}), "a.parquet")
    table = Table(read_table(Path("a.parquet"), []), "t", {"a": "either", "b": "either"})
    assert table.labels("a").codes.tolist() == table.labels("b").codes.tolist() == [0, 1, 0]


def test_text_and_workbook_columns_come_back_unchanged():
    text = "x,zip,,\n1,00123,NA,\n2,1234567890123456789,1e5, a \n"
    write_rows(read(text), Path("out.csv"))
    assert Path("out.csv").read_text() == text
    write_rows(read(text), Path("out.parquet"))
    assert pq.read_table("out.parquet")["zip"].to_pylist() == ["00123", "1234567890123456789"]

    pd.DataFrame({"x": [1, 2], "id": [7, None], "mixed": [1.5, "a"]}).to_excel("a.xlsx", index=False)
    write_rows(read_table(Path("a.xlsx"), ["x"]), Path("out.parquet"))
    assert pq.read_table("out.parquet").to_pydict() == {"x": [1, 2], "id": [7, None], "mixed": ["1.5", "a"]}
    write_rows(read_table(Path("a.xlsx"), ["x"]), Path("out.csv"))
    assert Path("out.csv").read_text() == "x,id,mixed\n1,7,1.5\n2,,a\n"
