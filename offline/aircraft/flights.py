"""The public engine flights that the shipped models learn from and are scored on, split by whole flight.

docs/models.md credits them. The notes on faults are model-labelled, without maintenance records.
"""

import logging
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf
from pathlib import Path

from ...edge.bundle.manifest import Manifest
from ...stream.errors import InputError
from ...stream.readers.detect import LogFile
from ..healthy import HealthyFlight, read_flights

log = logging.getLogger("aeromon")

KINDS = ("g3x", "g1000", "edm830", "ae300", "tail652", "cgr30p")  # the types whose licences allow training
LEARNED = ("train", "validation")
# Flights of any other type are only scored: "look" ones during development, and "blind" ones at its end.
SPLITS = (*LEARNED, "test", "look", "blind")

Suspect = tuple[str, float, float]
_EGT6, _CHT6 = ("EGT6 (deg F)", 0, inf), ("CHT6 (deg F)", 0, inf)
_OIL = "Oil Temp (deg F)"


@dataclass(frozen=True)
class Flight:
    """`kind` is the aircraft type. `file` is the end of its path, less any suffix of compression, and
    `number` picks it from a download. `suspect` channels look faulty between two times, in seconds."""

    kind: str
    file: str
    split: str
    suspect: tuple[Suspect, ...] = ()
    number: int | None = None

    @property
    def name(self) -> str:
        return self.file.split(".")[0] + (f"/{self.number}" if self.number else "")

    def split_without(self, left_out: str | None) -> str | None:
        """Its split when one of KINDS is left out of training and is the whole test."""
        if left_out == self.kind:
            return "test"
        return None if left_out and self.split == "test" else self.split

    def path_in(self, folder: Path) -> Path | None:
        return min(folder.rglob(f"{self.file}*"), default=None)


def _garmin(kind: str, stamp: str, split: str, *suspect: Suspect) -> Flight:
    return Flight(kind, f"log_{stamp}.csv", split, suspect)


def _download(kind: str, file: str, split: str, numbers: Iterable[int]) -> list[Flight]:
    return [Flight(kind, file, split, number=number) for number in numbers]


def _cessna(letter: str, date: str, split: str) -> list[Flight]:
    return [Flight("c172", f"{letter}/{date}_{when}.csv", split) for when in ("before", "after")]


FLIGHTS = (
    _garmin("g3x", "20230731_101700", "train"),
    _garmin("g3x", "20230731_112125", "train"),
    _garmin("g3x", "20230808_185231", "train"),
    _garmin("g3x", "20230808_195211", "train"),
    _garmin("g3x", "20240405_100802", "train", _EGT6),
    _garmin("g3x", "20240429_154933", "train", _EGT6, (_OIL, 950, inf)),
    _garmin("g3x", "20240429_172002", "train", (_OIL, 0, inf)),
    _garmin("g3x", "20240617_100232", "train", (_OIL, 1180, inf)),
    _garmin("g3x", "20240618_100033", "train", (_OIL, 0, 20), (_OIL, 900, inf)),
    _garmin("g3x", "20240629_100104", "train", (_OIL, 0, inf)),
    _garmin("g3x", "20230811_100631", "validation"),
    _garmin("g3x", "20240428_111157", "validation", _EGT6),
    _garmin("g3x", "20240625_101433", "validation", (_OIL, 1500, 1560)),
    _garmin("g3x", "20230830_185701", "test"),
    _garmin("g3x", "20240314_102156", "test", _EGT6),
    _garmin("g3x", "20240314_123311", "test", _EGT6, _CHT6),
    _garmin("g3x", "20240322_101902", "test", _EGT6, _CHT6),
    _garmin("g3x", "20240322_111548", "test"),
    _garmin("g3x", "20240610_103539", "test"),
    _garmin("g3x", "20240618_112332", "test", (_OIL, 800, inf)),
    _garmin("g3x", "20240705_100916", "test", (_OIL, 950, inf)),
    _garmin("g1000", "210623_141501", "train"),
    _garmin("g1000", "220417_125002", "train"),
    _garmin("g1000", "220417_135002", "validation"),
    _garmin("g1000", "220825_142831", "test"),
    *_download("edm830", "edm830.jpi", "train", (1196, 1197, 1198, 1199, 1200, 1204, 1205, 1208, 1209)),
    *_download("edm830", "edm830.jpi", "train", (1211, 1213, 1214, 1215, 1216)),
    *_download("edm830", "edm830.jpi", "validation", (1202, 1203, 1206)),
    *_download("edm830", "edm830.jpi", "test", (1201, 1207, 1212)),
    # The reader cuts the first three where their export joins blocks that do not belong together.
    Flight("ae300", "20240729.csv", "train"),
    Flight("ae300", "20240801.csv", "train"),
    Flight("ae300", "20240817.csv", "train"),
    Flight("ae300", "20240818.csv", "test"),
    Flight("tail652", "652200111131616.mat", "train"),
    Flight("tail652", "652200111141225.mat", "train"),
    Flight("tail652", "652200111141403.mat", "test"),
    Flight("cgr30p", "cgr30p.csv", "train", (("EGT4", 0, inf),)),
    *_cessna("a", "20121017", "look"),
    *_cessna("a", "20121101", "look"),
    *_cessna("b", "20120911", "look"),
    *_cessna("c", "20121019", "blind"),
    *_cessna("d", "20121107", "blind"),
    Flight("pa44", "pa44.csv", "look"),
    Flight("pa28", "pa28.csv", "blind"),
    *_download("edm930", "edm930.jpi", "look", range(183, 188)),
    *_download("edm930", "edm930.jpi", "blind", range(188, 193)),
    *_download("edm700", "700_4cyl.jpi", "look", range(2874, 2879)),
    *_download("edm830-6", "830_6cyl.jpi", "blind", (45, 72)),
    Flight("skyview", "skyview.csv", "look"),
    Flight("regional-jet", "regional-jet.mat", "look"),
)


def healthy_flights(
    folder: Path, split: str, left_out: str | None = None, kinds: Collection[str] | None = None
) -> list[HealthyFlight]:
    """The flights of one of SPLITS, found by name under `folder`, with their suspect channels blanked.

    With a type `left_out`, all of its flights are the test, and none is in another split.
    `kinds` keeps only those types, and the one that is left out.
    """
    if left_out not in (None, *KINDS):
        raise InputError(f"--hold-out: give one of {', '.join(f'type={kind}' for kind in KINDS)}")
    opened = lru_cache(1)(LogFile.open)
    flights = []
    for flight in FLIGHTS:
        if flight.split_without(left_out) == split and (kinds is None or flight.kind in (*kinds, left_out)):
            if (path := flight.path_in(folder)) is None:
                raise InputError(f"{folder}: holds no {flight.file}; docs/models.md lists the flights")
            healthy = HealthyFlight.of(opened(path).whole(flight=flight.number))
            for suspect in flight.suspect:
                healthy = healthy.blanked(*suspect)
            flights.append(replace(healthy, name=flight.name, kind=flight.kind))
    return flights


def split_flights(
    path: Path, manifest: Manifest, left_out: str | None = None, kinds: Collection[str] = KINDS
) -> tuple[list[HealthyFlight], list[HealthyFlight]]:
    """The flights in a file or folder that the model has never seen, and those that it has.

    A folder that holds all the flights of these `kinds` is split as above. Any other is taken as it is.
    """
    if all(flight.path_in(path) for flight in FLIGHTS if flight.kind in kinds):
        flights = healthy_flights(path, "test", left_out, kinds)
        seen = [flight for split in LEARNED for flight in healthy_flights(path, split, left_out, kinds)]
    else:
        learned = {(f.file.split(".")[0], f.number) for f in FLIGHTS if f.split_without(left_out) in LEARNED}
        flights = list(read_flights([str(path)]))
        seen = [flight for flight in flights if _file_and_number(flight.name) in learned]
    fitted = set(manifest.aircraft.fingerprints if manifest.aircraft else ())
    seen += [flight for flight in flights if flight.marks & fitted and flight not in seen]
    unseen = [flight for flight in flights if flight not in seen]
    if not unseen:
        raise InputError(
            f"{path}: holds no flight that the model has not learned from, so a score would flatter it"
        )
    if seen and len(unseen) < len(flights):
        log.info(
            "not scored, since the model learned from them: %s",
            ", ".join(f.name for f in flights if f in seen),
        )
    return unseen, seen


def _file_and_number(title: str) -> tuple[str, int | None]:
    file, _, number = Path(title).name.partition(", flight ")
    return file.split(".")[0], int(number) if number.isdigit() else None
