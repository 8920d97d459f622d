import numpy as np
import pandas as pd
import pytest

from sim import InputError
from sim.files.columns import Table
from sim.files.read import read_table
from sim.files.write import write_csv

KINDS = {"unit price": "number", "town": "label"}
CLEAN = "unit price,town\n1234.5,Zürich\n-0.25,None\n7,Köln\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def parsed(path, **options):
    table = Table(read_table(path, list(KINDS)), "file", KINDS, **options)
    towns = table.labels("town")
    return table.numbers("unit price").tolist(), [towns.levels[code] for code in towns.codes]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        EUROPEAN.encode(),
        EUROPEAN.replace("1234", "1.234").encode(),
        CLEAN.replace("1234.5", '"1,234.5"').encode(),
        CLEAN.replace("\n", "\n\n,\n  \n").encode(),
        ("Prices, by town; 2024\n\n" + EUROPEAN).encode(),
        CLEAN.replace("unit price,town", "Unit_Price , TOWN").replace("5,", "5 , ").encode(),
    ],
)
def test_text_files_as_people_save_them(data, tmp_path):
    (path := tmp_path / "prices.csv").write_bytes(data)
    assert parsed(path) == ([1234.5, -0.25, 7], ["Zürich", "None", "Köln"])


def test_excel_and_parquet_match_the_text(tmp_path):
    frame = pd.DataFrame({"unit price": [1234.5, -0.25, 7], "town": ["Zürich", "None", "Köln"]})
    frame.set_index("town").to_parquet(tmp_path / "a.parquet")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame([["notes"]]).to_excel(book, sheet_name="about")
        frame.to_excel(book, sheet_name="data", startrow=3, startcol=1, index=False)
    assert parsed(tmp_path / "a.xlsx") == parsed(tmp_path / "a.parquet") == tuple(frame.to_dict("list").values())


def test_a_single_column_with_decimal_commas(tmp_path):
    (path := tmp_path / "a.csv").write_text("y\n1,5\n2\n")
    assert Table(read_table(path, ["y"]), "file", {"y": "number"}).numbers("y").tolist() == [1.5, 2]


@pytest.mark.parametrize(("decimal", "value"), [(",", 1234), (".", 1.234)])
def test_an_ambiguous_number_needs_the_decimal_mark(decimal, value, tmp_path):
    (path := tmp_path / "a.csv").write_text("unit price;town\n1.234;Bern\n")
    with pytest.raises(InputError, match=r"'1\.234'.*decimal='\.' or decimal=','"):
        parsed(path)
    assert parsed(path, decimal=decimal)[0] == [value]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("unit price,town\n", "no rows"),
        ("unit cost,town\n1,a\n", "no column 'unit price'; did you mean 'unit cost'"),
        ("title\nunit price,town\n1,a\n\n  \nNA,b\n", "1 missing.*row 6"),
        ("unit price,town\n1,a\n2,5,b\n", "row 3 has 3 cells"),
        ("unit price,town,town\n1,a,b\n", "2 columns named 'town'"),
        ("unit price;town\n1,5;a\n2,5;a\n3.25;b\n", "'3.25' in row 4"),
    ],
)
def test_faults_are_named_with_their_row(text, message, tmp_path):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        parsed(path)


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "-2+3", "+cmd", "-1.5", "+10%", "-", "plain"]
    write_csv(pd.DataFrame({"=head": texts, "n": -np.arange(8)}), tmp_path / "a.csv")
    written = pd.read_csv(tmp_path / "a.csv").to_dict("list")
    assert written == {"'=head": ["'" + text for text in texts[:4]] + texts[4:], "n": list(range(0, -8, -1))}
