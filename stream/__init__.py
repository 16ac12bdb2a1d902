"""Where samples come from and how they travel."""
