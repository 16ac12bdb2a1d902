"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Backend = Annotated[str, Option(metavar="B", help="tensorrt, cuda or cpu; auto takes the first that works.")]
Models = Annotated[
    list[str] | None,
    Option("--model", metavar="M", help="A bundle's file or shipped name, tried first. May be repeated."),
]
ConfigFile = Annotated[
    Path | None, Option(metavar="F.toml", help="Says what channels are: their names, units and roles.")
]
State = Annotated[
    Path | None, Option(metavar="DIR", help="The folder of stored alarms. [default: your state folder]")
]
To = Annotated[str | None, Option(metavar="EP", help="Send the samples to the daemon listening here.")]
Key = Annotated[
    Path | None, Option(metavar="FILE", help="For a daemon with keys: this client's, from `aeromon keys`.")
]
FlightNumber = Annotated[
    int | None, Option("--flight", metavar="N", help="Of a file of several flights, only this one.")
]
Force = Annotated[
    bool, Option("--force", help="Replace a file that is not marked as aeromon's own, but never an input.")
]
Ids = Annotated[list[str] | None, Argument(metavar="ID...", help="Alarms' ids, or ranges such as 3-11.")]
Speed = Annotated[
    float | None,
    Option(metavar="X", help="With --to: times real time, or 0 for as fast as it is taken. [default: 1]"),
]
Wait = Annotated[float, Option(metavar="S", min=0.1, help="Seconds to wait for the daemon to answer.")]
Hardware = Annotated[
    int,
    Option(metavar="N", min=0, help="For eha and servo: the Nth other design; 0 is the usual one."),
]
Six = Annotated[bool, Option("--six", help="For eha: the paper's six channels, without current and voltage.")]
Rate = Annotated[float, Option(metavar="HZ", help="For an actuator: the rate at which it is sampled.")]
