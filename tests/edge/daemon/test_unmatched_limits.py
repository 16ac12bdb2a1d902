"""A limit that names no channel watches nothing, which the daemon's log has to say."""

from dataclasses import replace

from aeromon.edge.catalog import Catalog
from aeromon.edge.config import load_config
from aeromon.edge.daemon import unmatched_limits
from aeromon.edge.monitor import Monitor
from aeromon.edge.monitor.calls import Feed, Finish
from tests.edge.monitor.test_continuity import only, piston

LIMITS = "[limits.channels]\nCHT2 = { max = 420 }\nOilT = { max = 230 }\nCHT9 = { max = 420 }\n"


def test_it_is_named_once_for_each_source_after_all_its_rate_groups_have_had_time_to_come(
    tmp_path, caplog, monkeypatch
):
    (tmp_path / "aircraft.toml").write_text(LIMITS)
    config = load_config(tmp_path / "aircraft.toml")
    monitor = Monitor(Catalog((), "cpu", config))
    watch = unmatched_limits.UnmatchedLimits(monitor, config)
    heads, oil = only(piston(8), ("CHT1", "CHT2")), replace(only(piston(8), ("OilT",)), dt=2.0)

    def call(*calls):
        for each in calls:
            watch.witness(each, each.apply(monitor))
            watch.check()

    call(Feed((heads,)), Feed((oil,)), Finish("rig"), Finish("rig"))
    monkeypatch.setattr(unmatched_limits, "_WAIT_S", 0)
    call(Feed((replace(heads, source="other"),)), Feed((replace(heads, source="other", t0=8.0),)))
    assert caplog.messages == [
        f"{source}: {tmp_path / 'aircraft.toml'} has limits for {names}, but it sends no such channel"
        for source, names in (("rig", "CHT9"), ("other", "OilT and CHT9"))
    ]
