"""Every format that can be read, in the order in which they are tried."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..log import Log
from .formats import (
    ae300,
    avidyne,
    cgr30p,
    d180,
    dashlink,
    dataflash,
    eztrends,
    garmin,
    jpi,
    lvm,
    mcap,
    ntsb,
    parquet,
    plain,
    skyview,
    tdms,
    ulog,
)
from .recording import Recording
from .source import Source
from .tables.heading import Heading


@dataclass(frozen=True)
class Format:
    """A text format has a `heading`, by which its rows can be read as they are written.

    `read` gives a sequence for a file of several flights. It may decode each only when that is asked for.
    """

    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source], Recording | Sequence[Recording] | Log]
    heading: Callable[[Source], Heading] | None = None


# The first that recognises a file reads it. Binary formats come before text is decoded.
FORMATS = (
    Format("dashlink", dashlink.is_mat, dashlink.read_dashlink),
    Format("mcap", mcap.is_mcap, mcap.read_mcap),
    Format("parquet", parquet.is_parquet, parquet.read_parquet),
    Format("jpi", jpi.is_jpi, jpi.read_jpi),
    Format("ulog", ulog.is_ulog, ulog.read_ulog),
    Format("tdms", tdms.is_tdms, tdms.read_tdms),
    Format("dataflash", dataflash.is_dataflash, dataflash.read_dataflash),
    Format("dataflash-text", dataflash.is_dataflash_text, dataflash.read_dataflash_text),
    Format("g3x", garmin.is_g3x, garmin.read_g3x, garmin.g3x_heading),
    Format("g1000", garmin.is_g1000, garmin.read_g1000, garmin.g1000_heading),
    Format("eztrends", eztrends.is_eztrends, eztrends.read_eztrends, eztrends.eztrends_heading),
    Format("g5", garmin.is_g5, garmin.read_g3x, garmin.g3x_heading),
    Format("skyview", skyview.is_skyview, skyview.read_skyview, skyview.skyview_heading),
    Format("d180", d180.is_d180, d180.read_d180, d180.d180_heading),
    Format("cgr30p", cgr30p.is_cgr30p, cgr30p.read_cgr30p, cgr30p.cgr30p_heading),
    Format("ae300", ae300.is_ae300, ae300.read_ae300, ae300.ae300_heading),
    Format("lvm", lvm.is_lvm, lvm.read_lvm, lvm.lvm_heading),
    Format("mavlogdump", dataflash.is_mavlogdump, dataflash.read_mavlogdump, dataflash.mavlogdump_heading),
    Format("ulog2csv", ulog.is_ulog_csv, ulog.read_ulog_csv, ulog.ulog_csv_heading),
    Format("avidyne", avidyne.is_avidyne, avidyne.read_avidyne, avidyne.avidyne_heading),
    Format("ntsb", ntsb.is_ntsb, ntsb.read_ntsb, ntsb.ntsb_heading),
    Format("csv", lambda source: True, plain.read_plain, plain.plain_heading),
)
