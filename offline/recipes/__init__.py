"""How each shipped model is made: its settings, its network and its training runs."""
