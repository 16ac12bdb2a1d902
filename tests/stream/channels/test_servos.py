import numpy as np
import pytest

from aeromon.stream.channels.servos import commands_in, servos_of
from aeromon.stream.readers.detect import read_table


def pairs(names, **options):
    names = names.split(",")
    return " ".join(
        f"{'+'.join(names[c] for c in servo.commands)}>{names[servo.response]}"
        for servo in servos_of(names, **options)
    )


@pytest.mark.parametrize(
    "names",
    [
        "roll_cmd,roll", "set_point,position_error", "pos_sp,pos_fb", "demand,position", "ref,angle",
        "Target Position (mm),Actual Position (mm)", "ATT.DesRoll,ATT.Roll", "RATE.RDes,RATE.R",
        "PIDR.Tar,PIDR.Act", "CTUN.NavPitch,CTUN.Pitch", "CSRV[1].PosCmd,CSRV[1].Pos", "cmd_deg,pos_deg",
        "poscmd,posfb", "SP,PV", "Setpoint,Feedback", "x_ref,x", "theta_ref,theta", "command,response",
        "elevator_cmd_deg,elev_pos_deg", "Commanded Angle [deg],Measured Angle [deg]", "cmd,LVDT_mm",
        "speed_ref,speed", "rpm_setpoint,motor_rpm", "goal_position,present_position",
        "valve_demand,valve_pos",
        "vehicle_rates_setpoint.pitch,vehicle_angular_velocity.xyz[1]", "flow_sp,flow", "input,output",
        "vehicle_local_position_setpoint.z,vehicle_local_position.z", "Sollwert,Istwert", "gear_cmd,gear",
        "actuator_servos.control[2],servo_status.servo[2].servo_position", "act1_cmd,act1_pos",
        "target_pos,current_pos", "servo_cmd,encoder", "cmd,rudder", "demand_mm,ram_position_mm",
        "pwm_us,angle_deg", "Pulse Width (us),Angle (deg)", "pulse_us,feedback", "servo_pwm,servo_pos",
        "rudder_pwm,rudder_deg",
    ],
)  # fmt: skip
def test_a_command_finds_its_response_among_other_channels(names):
    assert pairs(f"oil_temp,vibration,{names},supply_pressure,status") == names.replace(",", ">")


@pytest.mark.parametrize(
    ("names", "paired"),
    [
        ("roll_cmd,roll,pitch_cmd,pitch,roll_rate,rate_p", "roll_cmd>roll pitch_cmd>pitch"),
        ("cmd1,cmd2,pos1,pos2", "cmd1>pos1 cmd2>pos2"),
        ("ail_cmd,ail_left,ail_right,ail_trim", "ail_cmd>ail_left ail_cmd>ail_right"),
        ("L_Elev_Cmd,R_Elev_Cmd,L_Elev_Pos,R_Elev_Pos", "L_Elev_Cmd>L_Elev_Pos R_Elev_Cmd>R_Elev_Pos"),
        ("set_point,position,position_error,velocity", "set_point>position"),
        ("pos_cmd,pos,vel_cmd,vel", "pos_cmd>pos vel_cmd>vel"),
        ("pos_cmd,pos,pwm", "pos_cmd>pos"),
        ("fan_pwm,angle,flow", ""),
        ("ref_temp,temp,reference pressure,tank pressure", ""),
        ("cmd,spool_position,piston_position", ""),
        ("Accel_1,Accel_2,Angle,Temp_1,PG_1,PG_2,Lim_1", ""),
        ("EGT1,EGT2,N1,N1 target,Roll,Roll Command,IAS", ""),
        ("displacement,velocity,pressure_difference,motor_current", ""),
    ],
)
def test_each_command_has_only_its_own_response(names, paired):
    assert pairs(names) == paired


def test_a_rig_has_its_effort_and_its_load():
    (servo,) = servos_of(["set_point", "position_error", "current", "load", "run", "supply_pressure"])
    assert (servo.name, servo.efforts, servo.context, servo.is_error) == ("actuator", (2,), (3,), True)


def test_efforts_go_to_the_servo_that_they_name():
    names = ["ail_cmd", "ail_pos", "rud_cmd", "rud_pos", "rud_current_A", "ail_torque", "current", "IAS"]
    found = [(servo.name, servo.efforts, servo.context) for servo in servos_of(names)]
    assert found == [("aileron", (5,), (7,)), ("rudder", (4,), (7,))]


@pytest.mark.parametrize(
    ("names", "spoken"),
    [
        ("AIL_1,AIL_2,ELEV_1,ELEV_2,RUDD,FLAP", ["aileron 1", "aileron 2", "elevator 1", "elevator 2"]),
        (
            "Aileron-L FCC1,Aileron-R FCC1,Elevator-L FCC1,Elevator-R FCC1,Rudder Ped Pos-FCC1,"
            "Rudder Ped Pos-FCC2,Spoiler-L,Spoiler-R",
            ["left aileron", "right aileron", "left elevator", "right elevator"],
        ),
    ],
)
def test_surfaces_are_twins_and_ailerons_are_opposed(names, spoken):
    servos = servos_of(names.split(","))
    assert [servo.name for servo in servos] == spoken
    assert [(s.twin, s.is_opposed) for s in servos] == [(1, True), (0, True), (3, False), (2, False)]


def test_the_caller_names_a_command_or_a_pair_that_the_names_do_not_show():
    assert pairs("gimbal,gimbal_pos,current") == ""
    assert pairs("gimbal,gimbal_pos,current", commands=[0]) == "gimbal>gimbal_pos"
    assert pairs("u,a,b", commands=[0]) == ""
    assert pairs("u,a,b", pairs={2: [0]}) == "u>b"
    assert commands_in(["cmd", "a", "b", "ref_temp"]) == [0]


def test_the_columns_of_the_servos_show_the_same_servos():
    names = ["temp", "roll_cmd", "roll", "acc_x", "airspeed"]
    assert [servo.columns() for servo in servos_of(names)] == [[1, 2, 4]]
    assert pairs("roll_cmd,roll,airspeed") == pairs(",".join(names))


@pytest.mark.parametrize(
    ("names", "sensors", "context"),
    [
        ("set_point,position,current,load,run,repeat,label", "position,current", "set_point,load"),
        ("AIL_1,AIL_2,RUDD,ROLL,CAS,BAL1,strain", "AIL_1,AIL_2,strain", "CAS"),
        ("cmd,a,b", "a,b", "cmd"),
        ("EGT1,EGT2,IAS,HDG,flap_cmd,flap_servo_pos", "EGT1,EGT2,flap_servo_pos", "IAS,flap_cmd"),
        ("EGT1,EGT2,HDG,AIL_1,AIL_2", "EGT1,EGT2", "AIL_1,AIL_2"),
    ],
)
def test_commands_and_loads_reach_the_monitor_as_context(names, sensors, context):
    names = names.split(",")
    (block,) = read_table(np.ones((9, len(names))), rate_hz=1, names=names).with_context()
    assert (",".join(block.channels), ",".join(block.context)) == (f"{sensors},{context}", context)


def test_an_airspeed_that_has_a_command_is_no_context():
    assert [s.context for s in servos_of(["roll_cmd", "roll", "airspeed_cmd", "airspeed"])] == [(), ()]
