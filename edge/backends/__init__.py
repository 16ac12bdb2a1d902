"""Ring windows in, class probabilities out."""
