"""How much one monitor will watch."""

MAX_SOURCES = 5000
MAX_GROUPS = 16  # of one source
MAX_CHANNELS = 512  # of one source
MAX_TOTAL_CHANNELS = 50_000  # 50 to 160 kB each
MAX_MEMORIES = MAX_SOURCES  # kept of sources that are offline
MAX_MEMORY_BYTES = 128 << 20
MAX_OFFLINE_ALARMS = 2 * MAX_TOTAL_CHANNELS  # a diagnosis and a `no_data` on every channel of a full monitor
MAX_SOURCE_ALARMS = 4 * MAX_CHANNELS  # and as many again on channels that a source no longer sends
