"""Names come from files and from the wire, so they pass through here before they reach a terminal."""


def printable(text: str) -> str:
    """`text` on one line, with control and invisible characters written as their escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
