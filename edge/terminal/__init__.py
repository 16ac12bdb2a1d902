"""Flights, alarms and a live daemon, shown in a terminal."""
