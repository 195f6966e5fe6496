import numpy as np
import pytest

from rse.search import optimisers


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "within"), [("genetic", 0.01), ("differential_evolution", 0.03), ("random", 0.2)]
)
def test_optimisers_spend_their_budget_and_find_a_known_peak(name, within, rng):
    scored = []

    def fitness(points):
        scored.extend(points.copy())
        return -np.linalg.norm(points - [0.2, 0.9, 0.5], axis=1)

    tried = np.concatenate(optimisers.OPTIMISERS[name](fitness, 3, 1000, rng))
    np.testing.assert_array_equal(tried, scored)
    assert len(tried) == 1000
    assert fitness(tried).max() > -within


@pytest.mark.parametrize(
    ("budget", "sizes"), [(optimisers.BUDGET, [40] + [24] * 40), (70, [40, 24, 6]), (9, [9])]
)
def test_the_papers_population_and_generations(budget, sizes, rng):
    generations = optimisers.genetic(lambda points: points[:, 0], 2, budget, rng)
    assert list(map(len, generations)) == sizes


def test_differential_evolution_does_not_stop_on_a_plateau(rng):
    generations = optimisers.differential(lambda points: np.ones(len(points)), 2, 200, rng)
    assert list(map(len, generations)) == [40] * 5
    assert np.min(generations) >= 0
    assert np.max(generations) <= 1


def test_a_parent_is_the_better_of_two(rng):
    mothers, fathers = optimisers.select(np.array([0.3, 0.9, 0.1]), 20_000, rng)
    for parents in (mothers, fathers):
        assert np.bincount(parents) / 20_000 == pytest.approx([3 / 9, 5 / 9, 1 / 9], abs=0.01)
    assert abs(np.corrcoef(mothers, fathers)[0, 1]) < 0.03


def test_each_gene_is_blended_alone_up_to_half_beyond_its_parents(rng):
    mothers = np.tile([0.4, 0.4, 0.0], (20_000, 1))
    children = optimisers.blend(mothers, np.tile([0.6, 0.6, 1.0], (20_000, 1)), rng)
    assert np.quantile(children[:, 0], [0, 0.5, 1]) == pytest.approx([0.3, 0.5, 0.7], abs=0.01)
    assert abs(np.corrcoef(children.T)[0, 1]) < 0.03
    assert np.quantile(children[:, 2], [0, 0.24, 0.76, 1]).tolist() == [0, 0, 1, 1]


def test_one_gene_in_twenty_is_redrawn(rng):
    genes = optimisers.mutate(np.full((20_000, 2), 2.0), rng)
    assert (genes != 2).mean() == pytest.approx(0.05, abs=0.004)
    assert (genes != 2).all(axis=1).mean() < 0.005
    assert np.quantile(genes[genes != 2], [0, 0.5, 1]) == pytest.approx([0, 0.5, 1], abs=0.04)


def test_parents_come_from_the_best_so_far_and_their_children_are_mutated(rng, monkeypatch):
    pools, parents, mutated = [], [], []
    select, blend, mutate = optimisers.select, optimisers.blend, optimisers.mutate

    def selecting(score, n, rng):
        pools.append(score)
        parents.append(score[chosen := select(score, n, rng)])
        return chosen

    def blending(mothers, fathers, rng):
        np.testing.assert_array_equal([mothers.sum(axis=1), fathers.sum(axis=1)], parents[-1])
        return blend(mothers, fathers, rng)

    def mutating(children, rng):
        mutated.append(mutate(children, rng))
        return mutated[-1]

    for name, spy in {"select": selecting, "blend": blending, "mutate": mutating}.items():
        monkeypatch.setattr(optimisers, name, spy)
    generations = optimisers.genetic(lambda points: points.sum(axis=1), 5, 160, rng)
    np.testing.assert_array_equal(generations[1:], mutated)
    assert len(pools) == 5
    for i, pool in enumerate(pools):
        so_far = np.concatenate(generations[: i + 1]).sum(axis=1)
        assert sorted(pool) == sorted(so_far)[-40:]


def test_on_a_tie_the_earlier_settings_survive(rng, monkeypatch):
    parents = []
    monkeypatch.setattr(
        optimisers, "blend", lambda mothers, *_: parents.extend(mothers) or mothers / 2
    )
    first, *_ = optimisers.genetic(lambda points: np.zeros(len(points)), 1, 200, rng)
    assert np.isin(parents, first).all()
