"""What a channel's name and unit mean."""
