"""Learning servos from their healthy runs, and making and scoring the model `servo`."""
