"""The names that are no engine's sensor, as data: what tells of the flight, and what tells nothing.

Each is a regular expression for a whole name in lower case, without its unit, spaces or punctuation, so
that `AltMSL`, `alt_msl` and `Alt MSL (ft)` are all `altmsl`. A `QUALIFIER` may follow it,
and then a unit.
"""

from dataclasses import dataclass

from .corrections import Role


@dataclass(frozen=True)
class FlightName:
    spellings: str
    quantity: str = ""
    role: Role = Role.CONTEXT
    on_rigs: bool = False  # a rig may have a column of this name too, so it is no sign of an aircraft


# Which of several: a number, a side, or the box from which a flight recorder took it.
QUALIFIER = r"(?:[lrn]|left|right|[lr][imo]b)?\d*(?:(?:fcc|ads|adc|irs|lgcu|hscu)\d?|dpgs|ft)?(?:ascb)?"

# Counters, labels and clocks, which are ignored in any table.
COUNTERS = (
    r"index|(?:row|record|sample|frame|line|run|trial|group|test|rep|repeat|repetition|cycle|experiment|batch)"
    r"(?:no|nr|num|number|id|idx|index|count)?|counter|seq|sequence"
    r"|(?:fault|class)?label|fault(?:type|class|id)|class|(?:is)?anomaly|changepoint"
    r"|unnamed\d+|(?:lcl|local|utc|gps|gmt|zulu|system|session|elapsed|unix)?(?:date|time|datetime|timestamp)"
    r"|time(?:s|ms|us|ns|usec|bootms)|timestampsample|utcof(?:fse|s)t|gps(?:timeofweek|week)"
    r"|(?:gmt|utc|zulu|date)(?:hour|min|minute|sec|second|day|mo|month|year|valid|isgps)"
)

_TEMP = r"t(?:emp|emperature)?"
_SUPPLY = r"(?:(?:main|aux|ess|bus|bat|batt|battery|alt|alternator|gen)\d?){1,2}"
_TANK = r"(?:[lr]|left|right|main|aux|tip|cent(?:er|re)|total){1,2}"
_IGNORED = Role.IGNORED
CONTROL = "flight control"

# The first that matches gives the meaning. They hold only in an aircraft's log.
FLIGHT_NAMES = (
    FlightName(r"k?[ict]as|(?:ind|indicated|true|calibrated)?airspeed(?:cal|ind|true)?", "airspeed"),
    FlightName(r"(?:gps)?(?:ground|gnd)(?:speed|spd)|gps(?:speed|spd)|sog", "ground speed"),
    FlightName(r"gs|spd", "ground speed", on_rigs=True),
    FlightName(
        r"(?:gps|pressure|press|baro|density|dens|ind|indicated|msl|[pd])?alt(?:itude)?"
        r"(?:[bdp]|msl|agl|gps|ind|press|baro)?|bal",
        "altitude",
    ),
    FlightName(r"agl|heightaboveground|ralt|radioalt(?:itude)?|altituderadio", "height"),
    FlightName(r"vspdg?|vsi|v(?:ert|ertical)?(?:speed|spd)|ivv|altr", "vertical speed"),
    FlightName(r"vs|roc|climbrate|rateofclimb", "vertical speed", on_rigs=True),
    FlightName(rf"oat|outside(?:air)?{_TEMP}", "outside temperature"),
    FlightName(rf"[st]at|(?:ambient|static|total)(?:air)?{_TEMP}", "outside temperature", on_rigs=True),
    FlightName(r"(?:baro|barometer|altimeter)setting|altimeter|qnh", "outside pressure"),
    FlightName(r"baroa?|(?:baro|ambient(?:air)?)pres(?:s|sure)?", "outside pressure", on_rigs=True),
    FlightName(r"(?:mag|magnetic|true|gps)?(?:heading|hdg)(?:mag|true)?|mh", "heading"),
    FlightName(r"trkm?|(?:gps)?(?:ground)?track", "track"),
    FlightName(r"(?:gps)?(?:lat|latitude|lon|lng|longitude)|latp|lonp", "position"),
    FlightName(r"(?:wind|wnd)(?:speed|spd|direction|dir|dr)|w[sd]", "wind", on_rigs=True),
    FlightName(r"gpsvel(?:ocity)?[enu]|wow|gearwow"),
    FlightName(r"mach", on_rigs=True),
    FlightName(
        r"(?:pitch|roll|yaw|bank)(?:angle)?|ptch|(?:pitch|roll|yaw|turn)rate(?:body)?",
        "attitude", on_rigs=True,
    ),
    FlightName(r"ao[as][ci]?(?:norm)?|angleofattack", "angle of attack", on_rigs=True),
    FlightName(
        r"(?:lat|lateral|norm|normal|vert|vertical|long)ac(?:cel(?:eration)?)?|accel(?:lat|long|vert)"
        r"|g(?:metr|meter|load|force|z)|vrtg|latg|long|(?:bl|ct|fp)ac",
        "acceleration", on_rigs=True,
    ),
    FlightName(rf"(?:{_SUPPLY})?volt(?:s|age)?[me]?|{_SUPPLY}v|batt?|battery", "voltage", on_rigs=True),
    FlightName(rf"(?:{_SUPPLY})?amp(?:s|erage)?|{_SUPPLY}current|ammeter", "current", on_rigs=True),
    FlightName(
        rf"(?:{_TANK})?(?:fuel|f)(?:qty|quantity|level|lvl|rem|remaining|tank)|{_TANK}(?:level|fuel|tank)"
        rf"|fuel{_TANK}|galsrem|[lr](?:fl|aux|main)|seltankqty",
        "fuel quantity", on_rigs=True,
    ),
    FlightName(r"(?:e\d)?%pwr|[lr]hp|(?:engine|percent|%)(?:power|hp)|engineload", "power", on_rigs=True),
    FlightName(
        r"(?:elev|elevator|ail|ailern|aileron|rudd|rudder|flaps?|spoiler|spl[gy]?|stab|[pr])"
        r"(?:trim|trm|pos|position)|elev|elevator|ail|aileron|rudd|rudder|flaps?|spoiler|spl[gy]?|stab"
        r"|(?:pitch|roll)trim|(?:ctrl(?:col|whl)|rudderped)(?:force|pos)|c[cw]p[cf]|rudp",
        CONTROL, on_rigs=True,
    ),
    FlightName(
        r"sel(?:ected)?(?:hdg|heading|alt|altitude|vspd|verticalspeed|ias|airspeed|course)"
        r"|(?:heading|altitude|airspeed|verticalspeed)bug|(?:ap|fd)(?:roll|pitch|yaw|vs|altitude)\w*"
        r"|rollc|pit?chc|n1(?:c|t|co)|alts|cas[ms]|crss|hdgs|vsps|mns|propactuatordutycycle",
        "command",
    ),
    # Navigation, radios and the state of the avionics.
    FlightName(
        r"gps(?:fix\w*|sats|[phv]dop)|[phv]dop|numberofsatellites|mag(?:netic)?var(?:iation)?|hal|[hv]pl\w+"
        r"|(?:active)?v?nav(?:src|source|ident\w*|dist\w*|brg|bearing|crs|course|xtk|cross\w+|cdi\w*|alt\w*"
        r"|annunciation|port|frequency)?|com(?:frequency)?|(?:[hv]|horizontal|vertical)?cdi\w*"
        r"|hsis|crs|course"
        r"|atvwpt|wpt(?:dst|brg)|crosstrackerror|destinationwaypointid|(?:range|bearing)todestination"
        r"|glideslope|gsi|brg\d?(?:port)?|vor(?:from|to)|dtwdme|afcson|rollm|pitchm|autopilotstate|apengaged"
        r"|fd(?:lateral|vertical)mode|ahrs(?:status|dev)|(?:magnetometer|network)status|transponder\w+"
        r"|(?:cas|terrain)alert",
        role=_IGNORED,
    ),
    # Hour meters, the fuel computer, summaries of other columns, and switches.
    FlightName(
        r"[lr]?(?:dif|cld|usd|hrs)|mark|hobbs(?:time)?|tach(?:time|hours|hrs)|(?:engine|airframe)(?:hours|cycles)|flt"
        r"|fuelused|(?:egt|cht)(?:[dh]|span|spread|diff?|max|min|avg)|egtleaningstate|\w+ann|enginestatus"
        r"|esttotal|(?:to|at)dest|toempty|sinceadd|economy|switchin|tempcomp|internaltemperature"
        r"|(?:\w+)?contacts?|column\d+",  # the last stands for a blank heading
        role=_IGNORED, on_rigs=True,
    ),
)  # fmt: skip

_EI = r"seltankqty|tempcomp|esttotal|rpmleft"
# Names that mean something else elsewhere: one that shows the recorder, and what holds beside it.
RECORDERS = (
    (r"frmc|ptch|ralt|vrtg|oip\d", FlightName(  # DASHlink
        r"abrk|acid|acmt|apfd|apuf|at|aten|blv|bp[gy]r|calt|da|dfgs|dver|dwpt|eai|ecyc|ehrs|esn|evnt|fad[fs]"
        r"|fgc|fire|frmc|gls|gpws|v?hf|hyd[gy]|ilsf|lgdn|lgup|lmod|loc|mrk|[mn]sqt|mw|oipl|pack|ph|pi|povt"
        r"|psa?|pt|push|shkr|smkb|smok|snap|[tw]ai|tcas|th|tmag|[tv]mode|tocw|var|vib|wshr",
        role=_IGNORED,
    )),
    (r"zuluhour|emsgp\d|galsrem", FlightName(  # Dynon D180, with its alarm bits
        r"boot|user|type|tach|(?:ems|hs34)gp|\w+(?:hi|lo|lost|err|shock)|dsabconfig|timerexp"
        r"|battlow|discnbroken|ias(?:min|max)|powercntdn|emsslftst",
        role=_IGNORED,
    )),
    (r"hobbstime|gpsfixquality", FlightName(r"fuelflow2", role=_IGNORED)),  # SkyView's return line
    # A SkyView puts what an input measures after the installer's name for it.
    (r"gpsfixquality", FlightName(r"\w+position", CONTROL)),
    (r"gpsfixquality", FlightName(r"(?!oil|cool)\w+level", "fuel quantity")),
    (r"gpsfixquality", FlightName(r"\w+volt(?:s|age)", "voltage")),
    (r"gpsfixquality", FlightName(r"\w+amps", "current")),
    (r"[lr]?(?:dif|cld|usd|e1)", FlightName(r"(?:e\d)?ff2", role=_IGNORED, on_rigs=True)),  # JPI
    (r"[lr]?(?:dif|cld|usd|e1)|mp|rpmleft", FlightName(r"hp", "power", on_rigs=True)),
    (r"hal", FlightName(r"val", role=_IGNORED)),  # Garmin's vertical alert limit
    (_EI, FlightName(  # Electronics International, with its fuel computer
        r"tach|range|remain|distance|quantity|flight|engine", role=_IGNORED,
    )),
    (_EI, FlightName(r"fuel", "fuel quantity")),
    (r"(?:egt|cht)[dh]", FlightName(r"egt|cht", role=_IGNORED)),  # summaries, beside other summaries
    (r"rpm", FlightName(r"rpm(?:left|right)", "magneto speed")),  # each reads 0 in a magneto check
    (r"railpressure", FlightName(r"powerleverposition", "command")),  # Austro AE300
    (r"railpressure", FlightName(r"engineoillevel", "oil level", on_rigs=True)),
)  # fmt: skip
# Beside an engine these show an aircraft's recorder, even in a table with no flight data.
RECORDERS_OWN = (
    r"[lr]?(?:[ec]1|dif|cld|usd)|e\d(?:fflow|fpres|%pwr|oil[pt]|(?:egt|cht)\d)|fqty\w*|manpres|galsrem"
    r"|hobbs(?:time)?|tachtime|seltankqty|tempcomp"
)
# What a stated unit may measure, for each quantity. Recorders write "deg" for °C and "inch" for inHg.
MEASURED_IN = {
    **dict.fromkeys(("airspeed", "ground speed", "vertical speed"), ("speed",)),
    **dict.fromkeys(("altitude", "height"), ("length",)),
    **dict.fromkeys(("heading", "track", "position"), ("angle",)),
    "outside temperature": ("temperature", "angle"),
    "outside pressure": ("pressure", "length"),
    "wind": ("speed", "angle"),
    "attitude": ("angle", "rotation"),
    "angle of attack": ("angle", "share"),
    "acceleration": ("acceleration",),
    "voltage": ("voltage",),
    "current": ("current",),
    "fuel quantity": ("share", "length", "voltage"),
    "power": ("share",),
    CONTROL: ("angle", "share", "length", "force", "voltage"),
}
# Units that may end a name, besides those that can be converted.
OTHER_UNITS = (
    "gal", "gals", "gallons", "l", "litres", "liters", "lb", "lbs", "kg", "h", "hr", "hrs", "hours",
    "knot", "kph", "kmh", "mps", "meters", "metres", "pct", "vdc", "celsius", "fahrenheit",
)  # fmt: skip
# The units of a switch, a code or a summary.
NO_MEASURE = ("discrete", "bool", "enum", "bin", "***")
