"""A block whose channels are in another order, or have been added to, goes on in the groups that it had.

So neither changes what those groups say. The added channels make a group of their own.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from ...stream.block import Block
from ..catalog import Catalog
from . import capacity
from .groups import RateGroup

# Each share's channels, their columns in the block, and those of them that are context.
Plan = list[tuple[tuple[str, ...], list[int], tuple[str, ...]]]


def plan_for(
    block: Block, groups: Mapping[tuple[str, ...], RateGroup], known: Collection[str], catalog: Catalog
) -> Plan:
    """Empty if the block must replace the groups that it overlaps. `known` channels had earlier groups."""
    place = {name: column for column, name in enumerate(block.channels)}
    shares = [channels for channels in groups if not place.keys().isdisjoint(channels)]
    kept = {name for channels in shares for name in channels}
    added = tuple(name for name in block.channels if name not in kept)
    if not shares or not kept <= place.keys() or any(name in known for name in added):
        return []
    if any(groups[c].is_finished or not groups[c].has_rate_of(block) for c in shares):
        return []
    context = {name for channels in shares for name in groups[channels].context}
    context |= set(catalog.context_of(block)).intersection(added)
    shares += [added] if added else []

    def models(channels: tuple[str, ...]) -> set[tuple[str, int]]:
        routes = catalog.route(channels, block.dt, block.source, context)
        return {(channels[c], model.fingerprint) for model, columns in routes for c in columns}

    has_room = not added or len(groups) < capacity.MAX_GROUPS // 2
    if not has_room or models(block.channels) != set().union(*map(models, shares)):
        return []
    return [(names, [place[n] for n in names], tuple(n for n in names if n in context)) for names in shares]


def shares_of(block: Block, plan: Plan) -> list[Block]:
    return [
        replace(
            block,
            channels=channels,
            data=block.data.take(columns, axis=1),
            units=block.units and tuple(block.units[c] for c in columns),
            context=context,
        )
        for channels, columns, context in plan
    ]
