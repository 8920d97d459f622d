"""A small file that holds an enormous table is refused at once, in little memory."""

import gzip
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sim import InputError
from sim.files.formats import limits
from sim.files.read import read_table
from tests.support import ROOT

pytestmark = pytest.mark.usefixtures("write")

CAPPED = """
import json, resource, sys
from pathlib import Path

resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
from sim import InputError
from sim.files.read import read_table

said = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        said[path.name] = f"{len(read_table(path, ['x']))} rows"
    except InputError as error:
        said[path.name] = str(error)
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps({"said": said, "megabytes": int(peak.split()[1]) / 1024}))
"""


def workbook(name, corner, value="stray"):
    book = openpyxl.Workbook()
    book.active.append(["x"])
    book.active.append([1])
    book.active[corner] = value
    book.active[corner].number_format = "0.0"
    book.save(name)


def open_document(name, last_cell):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = [
        f"<table:table-row>{cell.format('x')}</table:table-row><table:table-row>{cell.format(1)}</table:table-row>",
        '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>',
        '<table:table-row><table:table-cell table:number-columns-repeated="1000"/>',
        cell.format(last_cell) if last_cell else "",
    ]
    spaces = [f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{key}:1.0"' for key in ("office", "table", "text")]
    with zipfile.ZipFile(name, "w") as parts:
        parts.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        parts.writestr("META-INF/manifest.xml", "<manifest/>")
        parts.writestr(
            "content.xml",
            f'<office:document-content {" ".join(spaces)}><office:body><office:spreadsheet><table:table table:name="a">'
            f"{''.join(rows)}</table:table-row></table:table></office:spreadsheet></office:body>"
            "</office:document-content>",
        )


def repeated(value, times):
    return pa.DictionaryArray.from_arrays(np.zeros(times, np.int8), pa.array([value]))


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_enormous_tables_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    workbook("corner.xlsx", "XFD1048576")
    workbook("stray.xlsx", "AX1000000")
    workbook("formatted.xlsx", "XFD1048576", value=None)
    open_document("corner.ods", "stray")
    open_document("padded.ods", None)
    nothing = pa.nulls(10_000_000)
    pq.write_table(pa.table({f"x{place}": nothing for place in range(31)}), "cells.parquet")
    long_text = repeated("a" * 100_000, 100_000)
    plainly = {"store_schema": False, "write_statistics": False}
    pq.write_table(pa.table({"x": long_text}), "text.parquet", **plainly)
    pq.write_table(pa.table({"x": pa.ListArray.from_arrays([0, 100_000], long_text)}), "list.parquet", **plainly)
    Path("rows.csv.gz").write_bytes(gzip.compress(b"x\n") + gzip.compress(b"1\n" * 2**20) * 1000)
    Path("cells.csv.gz").write_bytes(gzip.compress(b"x\n") + gzip.compress(b"," * 2**20) * 3000)
    Path("wide.csv").write_text("x" + ",y" * 2000 + "\n" * 1_000_000)

    done = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    outcome = json.loads(done.stdout)
    expected = {
        "corner.xlsx": "row 1,048,576 and column 16,384",
        "stray.xlsx": "delete the stray cells",
        "formatted.xlsx": "1 rows",
        "corner.ods": "row 1,000,003 and column 1,001",
        "padded.ods": "1 rows",
        "cells.parquet": "cells, beyond the limit",
        "text.parquet": "bytes, beyond the limit",
        "list.parquet": "bytes, beyond the limit",
        "rows.csv.gz": "rows, beyond the limit",
        "cells.csv.gz": "cells, beyond the limit",
        "wide.csv": "cells, beyond the limit",
    }
    assert {name: said for name, said in outcome["said"].items() if expected[name] not in said} == {}
    assert len(outcome["said"]) == len(expected)
    assert outcome["megabytes"] < 400


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip"])
def test_the_limit_in_bytes_is_on_what_is_unpacked(name, monkeypatch):
    text = "x\n" + "a" * 10_000
    Path("a.csv.gz").write_bytes(gzip.compress(text.encode()))
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", text)
    monkeypatch.setattr(limits, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="10,002 bytes, beyond the limit of 1,000"):
        read_table(Path(name), ["x"])


def test_the_manual_states_the_limits():
    manual = (ROOT / "docs" / "files.md").read_text("utf-8")
    for limit in (limits.MOST_ROWS, limits.MOST_CELLS, limits.MOST_SHEET_CELLS):
        assert f"{limit:,}" in manual
    assert f"{limits.MOST_BYTES >> 30} GiB" in manual
    limits.require_size("five million rows of fifty floats", size=250_000_000 * 24, rows=5_000_000, cells=250_000_000)
