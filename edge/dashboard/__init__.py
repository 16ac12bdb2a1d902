"""The live screen: a process of its own that serves one page."""
