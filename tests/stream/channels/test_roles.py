import pytest

from aeromon.stream.readers.columns import columns_of
from aeromon.stream.readers.recording import Channel


def columns(names):
    return columns_of([Channel(name, "", True) for name in names.split(",")])


def with_role(role, names):
    return ",".join(name for name, column in columns(names).items() if column.role == role)


@pytest.mark.parametrize(
    ("names", "meaning"),
    [
        ("EGT2,EGT1,CHT1,CHT2", ("gas temperature", 1, 2)),
        ("E2 EGT3,E2 EGT1,E1 EGT1,E1 EGT3,E1 CHT1", ("gas temperature", 2, 3)),
        ("LE1,LE2,LC1,RE1,RE2,RC1", ("gas temperature", 1, 1)),
        ("RC3,RC1,LC1,LC3,LE1", ("head temperature", 2, 3)),
        ("RRPM,LRPM", ("speed", 2, None)),
        ("LOILP,ROILP", ("oil pressure", 1, None)),
        ("RFP,LFP,LE1,RE1", ("fuel pressure", 2, None)),
        ("T2,T1,E1,E2,E3,E4,C1,C2,C3,C4", ("gas temperature", 1, None)),
        ("T2,T1,pla,n1", ("", None, None)),
        ("egt 4,egt 1,cht 1", ("gas temperature", 1, 4)),
        ("man pres,oil pres,egt 1", ("power", 1, None)),
        ("FLOW,MP,OIL P,EGT1", ("fuel flow", 1, None)),
        ("flow,pressure,position", ("", None, None)),
        ("RFL,LFL,E1,C1", ("fuel quantity", None, None)),
        ("RPM R,RPM L,Oil Pressure (PSI)", ("speed", 1, None)),
        ("RPM R,RPM L,Oil Pressure L,Oil Pressure R", ("speed", 2, None)),
        ("CHT R TEMPERATURE (deg C),CHT L TEMPERATURE (deg C),OIL P", ("head temperature", 1, None)),
        ("Boost Pressure [hPa],Fuel Pressure [hPa]", ("power", 1, None)),
    ],
)
def test_the_first_name_has_its_meaning_in_this_company(names, meaning):
    column = next(iter(columns(names).values()))
    assert (column.quantity, column.engine, column.cylinder) == meaning


def test_beside_an_engine_the_flight_is_context_and_an_unknown_column_is_monitored():
    names = "EGT1,EGT2,vib,pitch servo current,AltMSL,IAS,Roll (deg),Volts 1,INDEX,GPS Sats,BUS (discrete)"
    assert with_role("monitored", names) == "EGT1,EGT2,vib,pitch servo current"
    assert with_role("context", names) == "AltMSL,IAS,Roll (deg),Volts 1"


@pytest.mark.parametrize(
    "names",
    [
        "position,current,speed,load,pressure",
        "rpm,torque,voltage,amps,oil temp,coolant temp",
        "roll,pitch,altitude",
        "roll,airspeed,altitude,throttle,voltage",
        "voltage",
        "Line (psi),Frame (g),Sample (degC)",
        "pla,t2,n1,n2,p3,p5,t25,t45,t5",
    ],
)
def test_a_rig_or_a_drone_keeps_every_channel_but_its_counters(names):
    assert with_role("monitored", f"{names},timestamp,Index") == names


def test_no_sensor_is_lost_to_a_recorders_own_words():
    assert with_role("monitored", "egt 1,fuel flow,zulu hour,fuel flow hi,batt low") == "egt 1,fuel flow"
    assert with_role("monitored", "EGT,HP,Fuel,val 1") == "EGT,HP,Fuel,val 1"


def test_a_table_of_the_flight_alone_has_nothing_to_monitor():
    assert with_role("context", "IAS,AltMSL,HDG,Pitch,Roll") == "IAS,AltMSL,HDG,Pitch,Roll"


@pytest.mark.parametrize(
    "names",
    [
        "Fuel Pressure (bar),Speed (rpm),Voltage (V),Engine Load (Nm),Internal Temperature (degC)",
        "Fuel Flow,EGT,Ambient Temp,TAT,GS,Contact,Amps,column 9",
        "Elevator (deg),Aileron (deg),Airspeed,Altitude",
        "E1 (mV),C1 (bar),Volts",
    ],
)
def test_a_rig_that_burns_fuel_or_moves_a_control_surface_keeps_every_channel(names):
    assert with_role("monitored", names) == names


@pytest.mark.parametrize("sign", ["IAS", "OAT_F", "Hobbs", "FQty1", "GPS Sats"])
def test_flight_data_or_a_recorders_name_beside_an_engine_shows_an_aircraft(sign):
    assert with_role("monitored", f"EGT1,EGT2,Volts,column 5,{sign}") == "EGT1,EGT2"


def test_a_unit_that_contradicts_a_name_makes_it_unknown():
    sensors = "EGT1,Amp 1 (mm),Amp_2_mm,Engine Load (Nm),ALT (A),Pitch (Pa)"
    assert with_role("monitored", f"{sensors},IAS (kt),Amp 3 (A)") == sensors


@pytest.mark.parametrize("engine", ["EGT1,CHT1", "E1,E2,E3,E4"])
def test_flight_data_is_known_with_a_unit_after_it_or_in_ordinary_words(engine):
    flight = (
        "IAS_kts,OAT_F,OAT deg C,GPS Speed kts,Lat_deg,Vertical Speed fpm,VSI ft/min,Bus Voltage V,Fuel Left,"
        "Right Tank gal,Battery Current,Bank Angle,Indicated Altitude ft,ALT,BAT"
    )
    assert with_role("context", f"{engine},{flight}") == flight


@pytest.mark.parametrize(
    ("names", "meaning"),
    [
        ("E1 EGT3,E1 EGT1,E1 RPM", ("gas temperature", 1, 3)),
        ("E3,E1,E2", ("gas temperature", 1, 3)),
        ("EGT_3,EGT_1,EGT_2", ("gas temperature", 1, None)),
        ("EGT3,EGT1,RPM,ITT", ("gas temperature", 1, None)),
        ("E2 CHT1,E1 CHT1,E1 EGT1,E1 EGT2,E2 EGT1,E2 EGT2", ("head temperature", 2, 1)),
        ("Propeller Speed [rpm],Fuel Pressure [hPa]", ("speed", 1, None)),
        ("RIAT,LIAT,LE1,RE1", ("intake temperature", 2, None)),
        ("LCDT,RCDT,LE1,RE1", ("intake temperature", 1, None)),
        ("M.P.,EGT1", ("power", 1, None)),
    ],
)
def test_a_sensor_is_placed_without_its_usual_neighbours(names, meaning):
    column = next(iter(columns(names).values()))
    assert (column.quantity, column.engine, column.cylinder) == meaning
