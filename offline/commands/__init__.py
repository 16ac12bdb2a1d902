"""One module for each command, loaded through an entry point only when it is needed."""
