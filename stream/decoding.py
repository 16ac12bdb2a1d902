"""A parsed TOML or JSON document, checked by msgspec against the dataclass that it is to become."""

from dataclasses import MISSING, fields
from typing import Any

# A whole number stays one, so that a document is written again, and fingerprinted, as it was stored.
Number = int | float


def checked(value: Any, kind: Any, where: str) -> Any:
    """`value` as a `kind`, or a ValueError that says where in the document it is wrong, and how."""
    import msgspec  # only now, since `--help` imports the config's module

    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise ValueError(f"{where}: {error}") from None


def checked_fields(kind: Any, table: Any, where: str = "", **written_as: Any) -> dict[str, Any]:
    """The values of `table`, each as the type of the field of its name in the dataclass `kind`.

    `written_as` has the types of those fields that are written otherwise than they are kept, and None for
    those that are not written. Unlike msgspec it refuses an unknown key, since a misspelt one does nothing.
    """
    name, table = where or "the file", checked(table, dict[str, Any], where or "the file")
    types = {f.name: written for f in fields(kind) if (written := written_as.get(f.name, f.type))}
    if unknown := [key for key in table if key not in types]:
        raise ValueError(f"{name} has the unknown key {unknown[0]!r}; the keys are {', '.join(types)}")
    required = (f.name for f in fields(kind) if f.default is f.default_factory is MISSING)
    if missing := [key for key in required if key in types and key not in table]:
        raise ValueError(f"{name} lacks {', '.join(missing)}")
    return {key: checked(value, types[key], f"{where}.{key}".lstrip(".")) for key, value in table.items()}
