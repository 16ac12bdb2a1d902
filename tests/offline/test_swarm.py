import math

import numpy as np
import pytest

from aeromon.offline.swarm import strategies
from aeromon.offline.swarm.benchmark import OPTIMISERS, Budget, compare_optimisers, winners
from aeromon.offline.swarm.functions import LANDSCAPES
from aeromon.offline.swarm.pso import STRATEGIES, Swarm, SwarmSettings, strategies_of
from aeromon.offline.swarm.space import Choice, Logarithmic, decode, encode
from aeromon.stream.errors import InputError


def flight(names, seed=0, iterations=60, function=lambda x: -((x - 0.8) ** 2).sum(axis=1), **more):
    swarm = Swarm(3, SwarmSettings(20, iterations, seed, tuple(names), **more))
    path = []
    for _ in range(iterations):
        path.append(swarm.ask())
        swarm.tell(function(path[-1]))
    return swarm, np.array(path)


@pytest.mark.parametrize("names", [(), STRATEGIES, *((name,) for name in STRATEGIES)])
def test_a_swarm_finds_the_top_of_a_bowl_and_never_leaves_the_cube(names):
    swarm, path = flight(names)
    assert swarm.best_positions[swarm.best_fitness.argmax()] == pytest.approx([0.8] * 3, abs=0.02)
    assert path.min() >= 0 and path.max() <= 1


def test_the_seed_alone_decides_the_flight():
    assert np.array_equal(flight(STRATEGIES, 1)[1], flight(STRATEGIES, 1)[1])
    assert not np.array_equal(flight(STRATEGIES, 1)[1], flight(STRATEGIES, 2)[1])


def test_initialisation_puts_one_particle_in_each_part_of_each_axis():
    def parts(names):
        return np.floor(20 * flight(names, iterations=1)[1][0]).T

    even = parts(["initialisation"])
    assert (np.sort(even) == np.arange(20)).all()
    assert not np.array_equal(even[0], even[1])
    assert not (np.sort(parts([])) == np.arange(20)).all()


def test_inertia_and_pulls_follow_equations_11_to_13():
    inertia, c1, c2 = strategies.adaptive(np.array([0.9, 0.6, -0.3]), np.array([0.6, 0.6, -0.6]))
    rising = 1 / (1 + math.exp(-0.5))
    assert inertia == pytest.approx([rising, 0.5, rising])
    assert (c1[1], c2[1]) == pytest.approx((2.58378, 0.49105), abs=1e-5)


def test_inertia_survives_a_fitness_of_zero_or_none_and_keeps_both_pulls_positive():
    now, before = np.array([1, -1, 0, -np.inf, 1, -np.inf]), np.array([0, 0, 0, 1, -np.inf, -np.inf])
    inertia, c1, c2 = strategies.adaptive(now, before)
    assert inertia == pytest.approx([0.8, 0.4, 0.5, 0.5, 0.5, 0.5])
    assert c1.min() > 0 and c2.min() > 0


@pytest.mark.parametrize(
    ("names", "gain", "kept"), [((), 1, 0.7298), (("inertia",), 1, 0.52498), (("inertia",), 10, 0.73106)]
)
def test_a_leader_that_has_just_improved_coasts_by_its_inertia(names, gain, kept):
    swarm = Swarm(2, SwarmSettings(2, 5, 0, names, gain))
    swarm.tell([1.0, 0])
    swarm.positions[0], swarm.velocities[0] = 0.5, 0.1
    swarm.tell([1.1, 0])
    assert swarm.ask()[0] == pytest.approx(0.5 + 0.1 * kept, abs=1e-6)


@pytest.mark.parametrize(("progress", "children"), [(0, 20), (0.5, 4), (1, 0)])
def test_children_lie_between_their_parents_and_grow_fewer(progress, children):
    rng = np.random.default_rng(0)
    positions, velocities = rng.random((40, 3)), rng.normal(size=(40, 3))
    moved, turned = strategies.hybridised(positions, velocities, progress, rng)
    changed = np.flatnonzero((moved != positions).any(axis=1))
    assert len(changed) == children
    for i in changed:
        (j,) = (
            j for j in changed if j != i and np.allclose(moved[i] + moved[j], positions[i] + positions[j])
        )
        share = (moved[i] - positions[j]) / (positions[i] - positions[j])
        assert 0 <= share[0] <= 1 and share == pytest.approx(share[0])
        together = velocities[i] + velocities[j]
        assert turned[i] == pytest.approx(together / np.linalg.norm(together) * np.linalg.norm(velocities[i]))


def test_parents_whose_velocities_cancel_pass_them_on():
    still = np.zeros((4, 2))
    assert not strategies.hybridised(np.eye(4, 2), still, 0, np.random.default_rng(0))[1].any()


def test_hybrids_appear_only_once_the_swarm_has_collapsed():
    plain, hybrid = flight([], iterations=200)[1], flight(["hybrid"], iterations=200)[1]
    spread = np.linalg.norm(plain - plain.mean(axis=1, keepdims=True), axis=2).mean(axis=1)
    collapsed = np.argmax(spread <= 0.03 * spread[0])
    assert np.argmax((plain != hybrid).any(axis=(1, 2))) == collapsed + 1 > 5


def test_only_the_largest_term_is_halved_until_the_step_stays_inside():
    terms = np.array([[[0.8, 0.1]], [[0.05, 0.1]], [[-0.02, 0.1]]])
    shorter = strategies.shortened(np.array([[0.7, 0.2]]), terms)
    assert shorter[:, 0].tolist() == [[0.2, 0.1], [0.05, 0.1], [-0.02, 0.1]]


def test_the_boundary_strategy_nears_a_wall_where_standard_pso_sticks_to_it():
    repaired, absorbed = (
        flight(n, iterations=5, function=lambda x: x.sum(axis=1))[1] for n in (["boundary"], [])
    )
    assert 0.98 < repaired.max() < 1
    assert (absorbed[-1] == 1).mean() > 0.3


def test_a_swarm_with_nothing_feasible_looks_elsewhere_until_it_finds_something():
    def corner(x):
        return np.where(x.max(axis=1) < 0.2, x.sum(axis=1), np.nan)

    swarm, path = flight(STRATEGIES, function=corner)
    assert np.isnan(corner(path[0])).all() and swarm.best_fitness.max() > 0.3


def test_ranges_decode_evenly_to_their_ends_and_encode_to_the_nearest():
    space = {"n": Choice(range(4, 9, 2)), "how": Choice(("a", "b")), "rate": Logarithmic(1e-4, 1e-2)}
    assert [list(decode(space, np.full(3, x)).values()) for x in (0, 0.5, 1)] == [
        [4, "a", 1e-4], [6, "b", 1e-3], [8, "b", 1e-2],
    ]  # fmt: skip
    position = encode(space, {"n": 100, "how": "b", "rate": 3e-3})
    assert decode(space, np.array(position)) == {"n": 8, "how": "b", "rate": 3e-3}


def test_strategies_are_switched_by_name():
    assert strategies_of("pso") == ()
    assert strategies_of("mspso", ["hybrid", "inertia"]) == ("initialisation", "boundary")
    for wrong in (("ga", []), ("mspso", ["luck"]), ("pso", ["hybrid"])):
        with pytest.raises(InputError):
            strategies_of(*wrong)


@pytest.mark.parametrize("name", LANDSCAPES)
def test_a_test_function_is_zero_at_its_optimum_which_is_off_the_centre(name):
    assert LANDSCAPES[name].function(np.zeros(5)) == pytest.approx(0, abs=1e-12)
    assert LANDSCAPES[name].shifted(5, 0)(np.full(5, 0.5)) > 1


@pytest.mark.parametrize("name", OPTIMISERS)
def test_every_optimiser_spends_the_same_budget_and_reports_the_least_it_saw(name):
    seen = []

    def counted(points):
        seen.extend(np.atleast_1d(points.sum(axis=-1)))
        return points.sum(axis=-1)

    assert OPTIMISERS[name](counted, Budget(2, 4, 3, ()), 0) == min(seen)
    assert len(seen) == 12


def test_the_comparison_names_a_clear_winner_and_calls_a_close_race_a_tie():
    table, (race,) = compare_optimisers(8, [Budget(5, 10, 30, ("random", "PSO"), ("sphere",))])
    assert (race.winners, race.evaluations) == (["PSO"], 300)
    assert [cell[-2:] for cell in table.columns[-1].cells] == ["- ", " *"]
    assert winners({"a": [1, 4, 5, 8, 9, 12], "b": [2, 3, 5.5, 7.7, 9.2, 11.9]}) == ["a", "b"]


def test_equal_pulls_beat_both_standard_pso_and_the_papers_swarm_over_a_long_search():
    _, (race,) = compare_optimisers(12, [Budget(19, 30, 50, ("balanced", "MSPSO", "PSO"), ("sphere",))])
    assert race.winners == ["balanced"]
