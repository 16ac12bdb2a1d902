"""The public Garmin flights that `generic` learns from and is scored on, split by whole flight.

docs/models.md credits them. The notes on faults are model-labelled, without maintenance records.
"""

import logging
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

from ...edge.bundle.manifest import Manifest
from ...stream.errors import InputError
from ..healthy import HealthyFlight, read_flight, read_flights

log = logging.getLogger("aeromon")

FORMATS = ("g3x", "g1000")  # one aircraft type each
_EGT6, _CHT6 = ("EGT6 (deg F)", 0, inf), ("CHT6 (deg F)", 0, inf)
_OIL = "Oil Temp (deg F)"


@dataclass(frozen=True)
class Flight:
    """`suspect` channels look faulty between two times, in seconds, so they are blanked there."""

    name: str
    split: str
    suspect: tuple[tuple[str, float, float], ...] = ()

    def split_without(self, left_out: str | None) -> str | None:
        """Its split when one of FORMATS is left out of training and is the whole test."""
        if left_out == FORMATS[len(self.name) < len("log_yyyymmdd_hhmmss")]:
            return "test"
        return None if left_out and self.split == "test" else self.split


FLIGHTS = (
    Flight("log_20230731_101700", "train"),
    Flight("log_20230731_112125", "train"),
    Flight("log_20230808_185231", "train"),
    Flight("log_20230808_195211", "train"),
    Flight("log_20240405_100802", "train", (_EGT6,)),
    Flight("log_20240429_154933", "train", (_EGT6, (_OIL, 950, inf))),
    Flight("log_20240429_172002", "train", ((_OIL, 0, inf),)),
    Flight("log_20240617_100232", "train", ((_OIL, 1180, inf),)),
    Flight("log_20240618_100033", "train", ((_OIL, 0, 20), (_OIL, 900, inf))),
    Flight("log_20240629_100104", "train", ((_OIL, 0, inf),)),
    Flight("log_210623_141501", "train"),
    Flight("log_220417_125002", "train"),
    Flight("log_20230811_100631", "validation"),
    Flight("log_20240428_111157", "validation", (_EGT6,)),
    Flight("log_20240625_101433", "validation", ((_OIL, 1500, 1560),)),
    Flight("log_220417_135002", "validation"),
    Flight("log_20230830_185701", "test"),
    Flight("log_20240314_102156", "test", (_EGT6,)),
    Flight("log_20240314_123311", "test", (_EGT6, _CHT6)),
    Flight("log_20240322_101902", "test", (_EGT6, _CHT6)),
    Flight("log_20240322_111548", "test"),
    Flight("log_20240610_103539", "test"),
    Flight("log_20240618_112332", "test", ((_OIL, 800, inf),)),
    Flight("log_20240705_100916", "test", ((_OIL, 950, inf),)),
    Flight("log_220825_142831", "test"),
)


def healthy_flights(folder: Path, split: str, left_out: str | None = None) -> list[HealthyFlight]:
    """The flights of the split, found by name under `folder`, with their suspect channels blanked.

    With a format `left_out`, all of its flights are the test, and none is in another split.
    """
    if left_out not in (None, *FORMATS):
        raise InputError(
            f"--hold-out: for generic, give one of {', '.join(f'type={name}' for name in FORMATS)}"
        )
    flights = []
    for flight in FLIGHTS:
        if flight.split_without(left_out) == split:
            path = next(folder.rglob(f"{flight.name}.csv*"), None)
            if path is None:
                raise InputError(f"{folder}: holds no {flight.name}.csv; docs/models.md lists the flights")
            healthy = replace(read_flight(path), name=flight.name)
            for suspect in flight.suspect:
                healthy = healthy.blanked(*suspect)
            flights.append(healthy)
    return flights


def split_flights(
    path: Path, manifest: Manifest, left_out: str | None = None
) -> tuple[list[HealthyFlight], list[HealthyFlight]]:
    """The flights in a file or folder that the model has never seen, and those that it has.

    A folder that holds all the public flights is split as above. Any other is taken as it is.
    """
    if all(next(path.rglob(f"{flight.name}.csv*"), None) for flight in FLIGHTS):
        flights = healthy_flights(path, "test", left_out)
        seen = healthy_flights(path, "train", left_out) + healthy_flights(path, "validation", left_out)
    else:
        learned = {
            flight.name for flight in FLIGHTS if flight.split_without(left_out) in ("train", "validation")
        }
        flights = list(read_flights([str(path)]))
        seen = [flight for flight in flights if Path(flight.name).name.split(".")[0] in learned]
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
