"""One module for each command: parse options, call one function, print."""
