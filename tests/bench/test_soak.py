from aeromon.bench.soak import soak


def test_a_short_soak_goes_through_a_real_daemon_and_rotates_its_recordings():
    result = soak(sorties=4, sortie_s=120, seed=1, record_mib=2)
    assert (result["messages"], result["not_judged"], result["false_alarms"]) == (240, 0, [])
    assert len(result["resident_mib"]) == 2 and min(result["least_checked"].values()) > 0.5
    assert (
        result["recordings"]["made"] > result["recordings"]["kept"] > 0 and result["recordings"]["mib"] <= 2
    )
