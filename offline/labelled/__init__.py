"""A user's labelled runs: found, read, checked and split."""
