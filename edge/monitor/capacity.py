"""How much one monitor will watch."""

from collections.abc import Mapping

from ...stream.block import Block
from .groups import Source

MAX_SOURCES = 1024
MAX_GROUPS = 16  # of one source
MAX_CHANNELS = 512  # of one source
MAX_TOTAL_CHANNELS = 10_000  # 30 to 60 kB each


def over_limit(block: Block, sources: Mapping[str, Source], channels_in_all: int) -> str | None:
    """Why a new group may not be opened for the block."""
    source = sources.get(block.source)
    if source is None and len(sources) >= MAX_SOURCES:
        return f"at most {MAX_SOURCES} sources can be watched"
    groups, displaced = (source.groups, source.displaced(block)) if source else ({}, [])
    growth = len(block.channels) - sum(map(len, displaced))
    if len(groups) - len(displaced) >= MAX_GROUPS:
        return f"a source may have at most {MAX_GROUPS} rate groups"
    if sum(map(len, groups)) + growth > MAX_CHANNELS:
        return f"a source may have at most {MAX_CHANNELS} channels"
    if channels_in_all + growth > MAX_TOTAL_CHANNELS:
        return f"at most {MAX_TOTAL_CHANNELS} channels can be watched in all"
    return None
