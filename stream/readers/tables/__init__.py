"""The cells, numbers and clocks of any table."""
