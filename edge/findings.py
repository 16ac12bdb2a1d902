"""What each fault's name means, for someone who knows aircraft and not this program."""

from .events import ABNORMAL, NO_DATA, PLANT

MEANINGS = {
    PLANT: "independent sensors moved together, so the machine itself did this",
    ABNORMAL: "the reading is wrong, and nothing shows whether the sensor or the machine is to blame",
    NO_DATA: "the channel stopped giving readings",
    "open": "the sensor reads off the top of its scale, as with a broken wire",
    "short": "the sensor reads zero or the bottom of its scale, as with a short circuit",
    "bias": "the sensor reads high or low by a steady amount",
    "spike": "the sensor's reading jumps for an instant and comes back",
    "drift": "the sensor's reading creeps away from what the others imply",
    "periodic": "a regular ripple rides on the sensor's reading, as with electrical interference",
    "stuck": "the sensor's reading is frozen while its peers move",
    "pump_leak": "oil leaks inside the actuator's pump",
    "air": "there is air in the actuator's oil",
    "cylinder_leak": "oil leaks past the actuator's piston",
    "friction": "the actuator moves against more friction than it should",
    "sensor_gain": "the actuator's position sensor reads too little travel",
    "winding": "the resistance of the actuator's motor winding has risen",
}


def channel_name(channel: str | None) -> str:
    return "whole machine" if channel is None else channel
