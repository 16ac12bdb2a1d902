"""What users run: every command, and every Python call that the docs show. A new one gets a row here.

A job runs in a folder of the inputs that `job_times.py` makes. `{n}` is 1, or 10 for the large input.
"""

from typing import NamedTuple


class Job(NamedTuple):
    """`run` is a command's arguments, or Python that starts with `from`. `small` describes its input.

    Without `small` it has one size. One that serves until it is stopped is timed until it prints `until`.
    A command that ends in `< FILE` reads that file from a pipe.
    """

    name: str
    run: str
    small: str = ""
    until: str = ""


_FLIGHT, _FLIGHTS, _RUNS = "1 h of 16 channels", "3 flights of 20 min", "12 runs of 10 s"
_DOWNLOAD = "a JPI download of 60 flights, 90 h"
_ALARMS = "1,000 alarms"
_READ = "from aeromon.stream.readers.detect import read_log, read_logs, read_table\n"
_DIAGNOSE = "from aeromon.edge import diagnose\n"
_CATALOG = "from aeromon.edge.catalog import Catalog\n"
_ARRAY = "import numpy; samples, names = numpy.load('flight.npy'), {names}\n"
_ARRAY_SENDER = (
    "from aeromon.stream.sender import Sender\n"
    + _ARRAY
    + "with Sender('rig', names, 1, to='{listen}') as sender:\n"
)
_FRAME = "import pandas; frame = pandas.read_csv('flight.csv')\n"

_COMMANDS = (
    Job("demo", "demo --speed 20"),
    Job("replay", "replay flight.csv", _FLIGHT),
    Job("replay --report", "replay flight.csv --report flight.html", _FLIGHT),
    Job("replay FOLDER", "replay flights --json", _FLIGHTS),
    Job("replay DOWNLOAD", "replay download.jpi --json", _DOWNLOAD),
    Job("replay DOWNLOAD --report", "replay download.jpi --report download.html", _DOWNLOAD),
    Job("replay --flight", "replay download.jpi --flight 30", _DOWNLOAD),
    Job("replay --to", "replay flight.csv --to {listen} --speed 0", _FLIGHT),
    Job("send", "send flight.csv --to {listen}", _FLIGHT),
    Job("send -", "send - --to {listen} < flight.csv", _FLIGHT),
    Job("run", "run --state state --listen {free[0]} --publish {free[1]}", _ALARMS, "listening on"),
    Job("simulate eha", "simulate eha --seconds {n}00 --out eha.csv", "100 s"),
    Job("simulate engine", "simulate engine --seconds {n}00 --out engine.csv", "100 s"),
    Job("inject", "inject flight.csv --fault bias --channel EGT1 --onset 900 --out bad.csv", _FLIGHT),
    Job("watch", "watch {publish} --state state", _ALARMS, "daemon on"),
    Job("alarms", "alarms --state state", _ALARMS),
    Job("shelve", "shelve 1-{n}000 --state state", _ALARMS),
    Job("ack", "ack --all --state state", _ALARMS),
    Job("keys", "keys keys"),
    Job("dashboard", "dashboard {publish} --state state --port 0", _ALARMS, "Dashboard:"),
    Job("inspect", "inspect flight.csv", _FLIGHT),
    Job("inspect DOWNLOAD", "inspect download.jpi", _DOWNLOAD),
    Job("doctor", "doctor"),
    Job("bench", "bench --case engine --part race --seconds 0 --json"),
    Job("fit", "fit flights --out fitted.aeromon", _FLIGHTS),
    Job("train", "train runs --out own.aeromon", _RUNS),
    Job("evaluate DATA", "evaluate own.aeromon runs", _RUNS),
    Job("evaluate", "evaluate engine --runs {n} --hours {n}e-1", "a run of each fault, 6 healthy min"),
    Job("compare", "compare runs runs --model own.aeromon", _RUNS),
    Job("search", "search runs --out search --particles 2 --iterations 1 --samples {n}000", _RUNS),
)
_CALLS = (
    Job("read_log", _READ + "read_log('flight.csv')", _FLIGHT),
    Job("read_logs", _READ + "read_logs('download.jpi')", _DOWNLOAD),
    Job("read_table(frame)", _READ + _FRAME + "read_table(frame)", _FLIGHT),
    Job("read_table(array)", _READ + _ARRAY + "read_table(samples, rate_hz=1, names=names)", _FLIGHT),
    Job("diagnose(path)", _DIAGNOSE + "diagnose('flight.csv').to_frame()", _FLIGHT),
    Job("diagnose(frame)", _DIAGNOSE + _FRAME + "diagnose(frame)", _FLIGHT),
    Job("diagnose(array)", _DIAGNOSE + _ARRAY + "diagnose(samples, rate_hz=1, names=names)", _FLIGHT),
    Job("flight.write_report", _DIAGNOSE + "diagnose('flight.csv').write_report('flight.html')", _FLIGHT),
    Job(
        "replay_file, fleet_of, write_report",
        _CATALOG
        + "from aeromon.edge import fleet, replay; from aeromon.edge.report import page; import glob\n"
        "catalog = Catalog()\n"
        "flights = [replay.replay_file(p, catalog, illustrated=True) for p in glob.glob('flights/*')]\n"
        "[aircraft.news() for aircraft in fleet.fleet_of(flights)], page.write_report(flights, 'fleet.html')",
        _FLIGHTS,
    ),
    Job(
        "Monitor.feed",
        _CATALOG + _READ + "from aeromon.edge.monitor import Monitor\n"
        "Monitor(Catalog()).feed(*read_log('flight.csv').blocks)",
        _FLIGHT,
    ),
    Job("Sender, an array", _ARRAY_SENDER + "    sender.send(samples)", _FLIGHT),
    Job("Sender, row by row", _ARRAY_SENDER + "    for row in samples.tolist(): sender.send(row)", _FLIGHT),
    Job(
        "backend.classify",
        "from aeromon.edge.backends.choose import open_backend; from aeromon.edge.bundle import load_bundle\n"
        "from aeromon.stream.ring import Ring\n"
        "backend = open_backend(bundle := load_bundle('engine'), 'auto')\n"
        "ring = Ring(*bundle.probe[0].shape); ring.write(bundle.probe[0])\n"
        "for _ in range({n}000): ring.write(bundle.probe[0][:25]); backend.classify([(ring, ring.count)])",
        "1,000 windows",
    ),
    Job(
        "fit, save_bundle",
        "from aeromon.offline.fitting.fit import fit; from aeromon.offline.healthy import read_flights\n"
        "from aeromon.edge.bundle import save_bundle; from pathlib import Path\n"
        "save_bundle(fit(read_flights(['flights'])).bundle, Path('my.aeromon'))",
        _FLIGHTS,
    ),
    Job(
        "run_search",
        "from aeromon.offline.search import loop, results; from aeromon.offline.swarm import pso, space\n"
        "runner = loop.in_process(lambda values, bars: results.Score(-abs(values['scale'] - 25)))\n"
        "loop.run_search(dict(scale=space.Choice(range(10**4))), runner, pso.SwarmSettings(10, 20 * {n}))",
        "200 trials",
    ),
    Job(
        "simulate",
        "from aeromon.stream.simulators.scenario import simulate\nsimulate('engine', {n}00, 1)",
        "100 s",
    ),
)
JOBS = _COMMANDS + _CALLS
