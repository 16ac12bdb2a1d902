"""One module for each recorder's files."""
