"""What runs on board."""
