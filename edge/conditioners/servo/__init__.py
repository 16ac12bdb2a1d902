"""The conditioner of a servo: an actuator that follows a command, or a surface that follows its twin."""
