"""Maximise a fitness over the unit cube within a budget of evaluations.

A fitness scores a whole array of points at once, which is what makes a sweep fast.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import differential_evolution

Fitness = Callable[[np.ndarray], np.ndarray]

# Section 4.2.2.
POPULATION, GENERATIONS, OFFSPRING, MUTATION = 40, 40, 0.6, 0.05
CHILDREN = round(POPULATION * OFFSPRING)
BUDGET = POPULATION + GENERATIONS * CHILDREN


def genetic(fitness: Fitness, n_genes: int, budget: int, rng: np.random.Generator) -> None:
    """The paper's genetic algorithm, real-coded and elitist.

    The paper names no operators. Ours are the common ones: tournaments of two, blend
    crossover (BLX-0.5), and a mutation that redraws the gene.
    """
    population = rng.random((min(POPULATION, budget), n_genes))
    score = fitness(population)
    for spent in range(POPULATION, budget, CHILDREN):
        n = min(CHILDREN, budget - spent)
        one, other = rng.integers(POPULATION, size=(2, 2, n))
        mothers, fathers = population[np.where(score[one] >= score[other], one, other)]
        children = mothers + rng.uniform(-0.5, 1.5, mothers.shape) * (fathers - mothers)
        mutated = rng.random(children.shape) < MUTATION
        children = np.where(mutated, rng.random(children.shape), children.clip(0, 1))
        population = np.concatenate([population, children])
        score = np.concatenate([score, fitness(children)])
        fittest = np.argsort(-score, kind="stable")[:POPULATION]
        population, score = population[fittest], score[fittest]


def random_search(fitness: Fitness, n_genes: int, budget: int, rng: np.random.Generator) -> None:
    fitness(rng.random((budget, n_genes)))


def differential(fitness: Fitness, n_genes: int, budget: int, rng: np.random.Generator) -> None:
    """SciPy's differential evolution, with the genetic algorithm's population size."""
    if budget < POPULATION:
        random_search(fitness, n_genes, budget, rng)
        return
    differential_evolution(
        lambda points: -fitness(points.T),
        [(0, 1)] * n_genes,
        init=rng.random((POPULATION, n_genes)),
        maxiter=budget // POPULATION - 1,
        tol=0,
        atol=-1,  # never stop early: a population of equal scores is common here
        polish=False,
        updating="deferred",
        vectorized=True,
        rng=rng,
    )


OPTIMISERS = {"genetic": genetic, "random": random_search, "differential_evolution": differential}
