"""A log gives the same samples however it was saved or typed."""

import bz2
import gzip
import lzma
import re

import numpy as np
import pytest

from aeromon.stream.errors import InputError
from tests.stream.logs import (
    EGT,
    OIL,
    ROWS,
    avidyne_rows,
    g3x_rows,
    g1000_rows,
    layout,
    ntsb_rows,
    plain_rows,
    read,
    text_of,
    workbook,
    zipped,
)

FORMATS = {
    "csv": (plain_rows, 0.1, ("EGT (°C)", "oil"), ("°C", "")),
    "g3x": (g3x_rows, 1.0, ("EGT1 (deg F)", "Oil Press (PSI)"), ("deg F", "PSI")),
    "g1000": (g1000_rows, 1.0, ("E1 EGT1", "E1 OilP"), ("deg F", "psi")),
    "avidyne": (avidyne_rows, 6.0, ("E1", "OILP"), ()),
    "ntsb": (ntsb_rows, 0.1, ("Eng1 EGT", "Eng1 Oil Press"), ("°C", "psi")),
}


def commas(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text)


def quoted(rows):
    return [['"' + cell.strip('"').replace('"', '""') + '"' for cell in row] for row in rows]


def thousands(text, mark):
    return re.sub(r"\b1(\d{3}[.,]25)\b", rf"1{mark}\1", text)


SAVED = {
    "as written": text_of,
    "gzip": lambda rows: gzip.compress(text_of(rows).encode()),
    "bzip2": lambda rows: bz2.compress(text_of(rows).encode()),
    "xz": lambda rows: lzma.compress(text_of(rows).encode()),
    "zip": lambda rows: zipped({"a/": "", "a/log": text_of(rows), "__MACOSX/a/._log": "?"}),
    "zipped gzip": lambda rows: zipped({"log.gz": gzip.compress(text_of(rows).encode())}),
    "workbook": workbook,
    "workbook with a cover and margins": lambda rows: workbook(
        [["Notes", "none"]] * 500, [[], *(["", *row] for row in rows)], []
    ),
    "workbook with a line in each cell": lambda rows: workbook([[";".join(row) + ";"] for row in rows]),
    "byte-order mark": lambda rows: text_of(rows).encode("utf-8-sig"),
    "utf-16 with tabs": lambda rows: text_of(rows, "\t").encode("utf-16"),
    "utf-16 without a mark": lambda rows: text_of(rows).encode("utf-16-le"),
    "windows-1252": lambda rows: text_of(rows).encode("cp1252"),
    "crlf": lambda rows: text_of(rows).replace("\n", "\r\n"),
    "cr": lambda rows: text_of(rows).replace("\n", "\r"),
    "no final newline": lambda rows: text_of(rows)[:-1],
    "zeros after the end": lambda rows: text_of(rows) + "\0" * 500,
    "semicolons": lambda rows: text_of(rows, ";"),
    "bars": lambda rows: text_of(rows, "|"),
    "padded tabs": lambda rows: text_of(rows, "\t  "),
    "padded cells": lambda rows: text_of(rows, " , "),
    "decimal commas": lambda rows: commas(text_of(rows, ";")),
    "quoted decimal commas": lambda rows: commas(text_of(quoted(rows))),
    "quoted cells": lambda rows: text_of(quoted(rows)),
    "thousands with commas": lambda rows: thousands(text_of(quoted(rows)), ","),
    "thousands with points": lambda rows: thousands(commas(text_of(rows, ";")), "."),
    "thousands with spaces": lambda rows: thousands(commas(text_of(rows, ";")), "\u00a0"),
    "real minus signs": lambda rows: re.sub(r"-(?=\d\.)", "−", text_of(rows)),
    "negatives in brackets": lambda rows: re.sub(r"-(\d\.\d+)", r"(\1)", text_of(rows)),
    "title": lambda rows: "Flight 12, with Zoë 👩‍🔬\nTime,12:00\nDate:,Monday\n\n" + text_of(rows),
    "sep line": lambda rows: "sep=;\n" + text_of(rows, ";"),
    "empty rows": lambda rows: text_of(rows).replace("\n", "\n\n,,\n  \n"),
    "empty margins": lambda rows: text_of([["", *row, "", ""] for row in rows]),
    "upper case": lambda rows: text_of(rows).upper(),
    "day first": lambda rows: re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3/\2/\1", text_of(rows)),
    "total row": lambda rows: text_of([*rows, ["Total", "", *rows[-1][2:]]]),
    "header again": lambda rows: text_of(rows[:-10] + rows[:-ROWS] + rows[-10:]),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("kind", FORMATS)
def test_a_log_saved_another_way_gives_the_same_block(tmp_path, kind, how):
    rows, dt, names, units = FORMATS[kind]
    log = read(tmp_path, SAVED[how](rows()))
    case = str.upper if how == "upper case" else str
    kind = "workbook" if kind == "csv" and "workbook" in how else kind
    assert (log.format, layout(log)) == (kind, [(0, dt, ROWS)])
    assert (log.channels, log.blocks[0].units or ()) == (tuple(map(case, names)), tuple(map(case, units)))
    np.testing.assert_array_equal(log.blocks[0].data, np.c_[EGT, OIL])


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("quote", [list, quoted])
def test_a_number_cut_short_on_the_last_line_is_not_a_sample(tmp_path, kind, quote):
    text = text_of(quote(FORMATS[kind][0]()))
    data = read(tmp_path, text[: text.rindex("1317.25") + 2]).blocks[0].data
    np.testing.assert_array_equal(data[: ROWS - 1], np.c_[EGT, OIL][:-1])
    assert np.isnan(data[ROWS - 1 :]).all()


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("word", ["", "n/a", "#DIV/0!", "---", "about 5"])
def test_text_in_a_number_cell_is_one_missing_sample(tmp_path, kind, word):
    data = read(tmp_path, text_of(FORMATS[kind][0]()).replace("1215.25", word)).blocks[0].data
    np.testing.assert_array_equal(data, np.c_[np.where(EGT == 1215.25, np.nan, EGT), OIL])


def test_what_is_passed_over_is_noted(tmp_path):
    log = read(tmp_path, "time,a,phase\n0,1,up\n1,ERR,up\n?,3,up\n3,4,up\n4,5,up\n")
    np.testing.assert_array_equal(log.blocks[0].data[:, 0], [1, np.nan, np.nan, 4, 5])
    assert log.notes == (
        "Columns without numbers: phase.",
        "Cells with text, read as missing: a (1).",
        "Rows left out for want of a time: 1, first on line 4.",
    )


@pytest.mark.parametrize(
    "text, name, unit",
    [
        ("time,displacement (m)\n0,1.5\n1,2\n", "displacement (m)", "m"),
        ("time,x [m/s²]\n0,1.5\n1,2\n", "x [m/s²]", "m/s²"),
        ("time,x （m）\n0,１．５\n1,２\n", "x （m）", "m"),
        ("time,x\nseconds,m\n0,1.5\n1,2\n", "x", "m"),
        ('time,"oil\npressure (bar)"\n0,1.5\n1,2\n', "oil pressure (bar)", "bar"),
        ("time,x\n0,1.5 psi\n1,2 psi\n", "x", ""),
        ("t x\n  0   1.5 \n  1   2 \n", "x", ""),
        ("# time,x\n0,1.5\n1,2\n", "x", ""),
        (",time,x\n0,0,1.5\n1,1,2\n", "x", ""),
        ("x,Elapsed Time\n1.5,0\n2,1\n", "x", ""),
        ("time,7\n0,1.5\n1,2\n", "7", ""),
        ("time,T\n0,1.5\n1,2\n", "T", ""),
        ('time,x,note\n0,1.5,"a; b\nc"\n1,2,d\n', "x", ""),
    ],
)
def test_a_typed_table_keeps_its_names_and_yields_its_units(tmp_path, text, name, unit):
    (block,) = read(tmp_path, text).blocks
    assert (block.channels, block.units or ("",), block.dt) == ((name,), (unit,), 1)
    assert block.data[:, 0].tolist() == [1.5, 2]


def test_other_numbers_settle_what_a_comma_before_three_digits_means(tmp_path):
    assert read(tmp_path, "time;a\n0,5;1,250\n1,0;1,500\n").blocks[0].data[:, 0].tolist() == [1.25, 1.5]
    assert read(tmp_path, "time;a\n0.5;1,250\n1.0;1,500\n").blocks[0].data[:, 0].tolist() == [1250, 1500]
    assert read(tmp_path, "time;a\n0,5;1.250\n1,0;1.500\n").blocks[0].data[:, 0].tolist() == [1250, 1500]
    with pytest.raises(InputError, match=r"line 3: '1\.250' may have a decimal mark or a thousands"):
        read(tmp_path, "time;a\n0;900\n1;1.250\n")
