"""Small logs of our own making, and what they should read as."""

import io
import re
import zipfile
from datetime import date, time

import numpy as np
import openpyxl

from aeromon.stream.readers.detect import read_log

ROWS = 40
EGT = 1200.25 + 3 * np.arange(ROWS)
OIL = -2.5 + 0.25 * np.arange(ROWS)


def clock(second):
    second = int(second) % 86400
    return f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"


def plain_rows():
    return [["time", "EGT (°C)", "oil"]] + [[f"{i / 10}", f"{EGT[i]}", f"{OIL[i]}"] for i in range(ROWS)]


def cells_of(*lines):
    return [line.split(",") for line in lines]


def g3x_rows(seconds=range(43200, 43200 + ROWS)):
    return cells_of(
        '#airframe_info,log_version="1.00",product="GDU 460"',
        "Date (yyyy-mm-dd),Time (hh:mm:ss),UTC Offset (hh:mm),GPS Fix Status,Volts M,Main Fuel Qty (gal),"
        "EGT1 (deg F),Oil Press (PSI),EGT2 (deg F),OIL PRESS (discrete)",
        "Lcl Date,Lcl Time,UTCOfst,GPSfix,Volts1,FQty1,E1 EGT1,E1 OilP,E1 EGT2,",
        *(
            f"2024-03-04,{clock(second)},+01:00,3D,13.8,20,{1200.25 + 3 * i},{-2.5 + i / 4},,0"
            for i, second in enumerate(seconds)
        ),
    )


def g1000_rows():
    return cells_of(
        '#airframe_info, log_version="1.00", mode=NORMAL, ',
        "#yyy-mm-dd, hh:mm:ss,   hh:mm,  ident, volts,   deg F,     psi,  deg C",
        "  Lcl Date, Lcl Time, UTCOfst, AtvWpt, volt1, E1 EGT1, E1 OilP, E2 ITT",
        *(
            f"2022-04-07, {clock(i)},  +00:00,       ,  27.7, {EGT[i]:7}, {OIL[i]:7},       "
            for i in range(ROWS)
        ),
    )


def avidyne_rows(seconds=range(43200, 43200 + 6 * ROWS, 6), start="3/4/12 11:59:58"):
    return cells_of(
        "Avidyne Engine Data Log",
        start,
        '"TIME","LAT","LON","E1","OILP","OAT","USED","MBUS","TIT"',
        f"{clock(seconds[0] - 6)},-0.0000,-0.0000,    0,   0, -40,  0.0, 0.0,  0",
        *(
            f"{clock(second)},-0.0000,-0.0000, {1200.25 + 3 * i}, {-2.5 + i / 4},  12,  0.4,27.9,   "
            for i, second in enumerate(seconds)
        ),
    )


def ntsb_rows():
    return [
        ["National Transportation Safety Board"],
        ["Accident Date:", "01/02/03"],
        ["Time is in seconds past midnight"],
        ["DATA"],
        ["Time", "Pitch", "Eng1 EGT", "Eng1 Oil Press", "Eng1 Oil Press Low"],
        ["(UTC)", "(deg)", "(°C)", "(psi)", "()"],
        ["", "NUMBER", "NUMBER", "NUMBER", "%N(0:0=Off)"],
    ] + [[f"{40000 + i / 10}", "1.5", f"{EGT[i]}", f"{OIL[i]}", "0"] for i in range(ROWS)]


def text_of(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def typed(cell):
    """What a spreadsheet makes of a cell as it opens a CSV."""
    if not isinstance(cell, str):
        return cell
    cell = cell.strip().strip('"')
    for pattern, kind in (
        (r"-?\d+(\.\d+)?", float),
        (r"\d\d:\d\d:\d\d", time.fromisoformat),
        (r"\d{4}-\d\d-\d\d", date.fromisoformat),
    ):
        if re.fullmatch(pattern, cell):
            return kind(cell)
    return cell or None


def workbook(*sheets):
    book, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"Sheet{number}")
        for row in rows:
            sheet.append(list(map(typed, row)))
    book.save(content)
    return content.getvalue()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def save(folder, content, name="flight.csv"):
    content = text_of(content) if isinstance(content, list) else content
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(folder, content, channels=None):
    return read_log(save(folder, content), channels)


def timed(times, heading="time"):
    """A table whose one channel counts its rows."""
    return [[heading, "probe"], *([stamp, row] for row, stamp in enumerate(times))]


def layout(log):
    return [(block.t0, block.dt, block.rows) for block in log.blocks]
