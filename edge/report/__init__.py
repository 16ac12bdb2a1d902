"""The flight report: one HTML file that works offline."""
