"""What a monitor keeps of the sources that it is not watching, for their return."""

from collections.abc import Iterable, Mapping

from ..events import Alarm


class Absentees:
    """Each has an entry in `alarms`, those still open, the longest absent first. Some have `memories` too."""

    def __init__(self, alarms: Iterable[Alarm], memories: Mapping[str, bytes]) -> None:
        self.memories = dict(memories)
        self.alarms: dict[str, list[Alarm]] = {}
        for alarm in alarms:
            self.alarms.setdefault(alarm.source, []).append(alarm)
        for source in memories:
            self.alarms[source] = self.alarms.pop(source, [])

    def drop(self, source: str) -> list[Alarm]:
        """Keep nothing of the source. Gives its alarms."""
        self.memories.pop(source, None)
        return self.alarms.pop(source, [])
