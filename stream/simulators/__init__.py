"""Physical models of an actuator and an engine, with their faults."""
