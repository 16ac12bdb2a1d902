"""What makes and scores models."""
