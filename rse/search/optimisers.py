"""Maximise a fitness over the unit cube within a budget of evaluations.

A fitness scores a whole array of points at once, which is what makes a sweep fast.
An optimiser returns the points that it tried, an array for each generation.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import differential_evolution

Fitness = Callable[[np.ndarray], np.ndarray]

# Section 4.2.2.
POPULATION = 40
GENERATIONS = 40
OFFSPRING = 0.6
MUTATION = 0.05
CHILDREN = round(POPULATION * OFFSPRING)
BUDGET = POPULATION + GENERATIONS * CHILDREN


def genetic(
    fitness: Fitness, n_genes: int, budget: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """The paper's genetic algorithm, real-coded and elitist.

    The paper names no operators. Ours are the common ones: tournaments of two, blend
    crossover (BLX-0.5), and a mutation that redraws the gene.
    """
    population = rng.random((min(POPULATION, budget), n_genes))
    score = fitness(population)
    tried = [population]
    for spent in range(POPULATION, budget, CHILDREN):
        mothers, fathers = population[select(score, min(CHILDREN, budget - spent), rng)]
        children = mutate(blend(mothers, fathers, rng), rng)
        tried.append(children)
        population = np.concatenate([population, children])
        score = np.concatenate([score, fitness(children)])
        fittest = np.argsort(-score, kind="stable")[:POPULATION]
        population = population[fittest]
        score = score[fittest]
    return tried


def select(score: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """The positions of n mothers and n fathers. Each is the better of two, drawn at random."""
    one, other = rng.integers(len(score), size=(2, 2, n))
    return np.where(score[one] >= score[other], one, other)


def blend(mothers: np.ndarray, fathers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each gene lies between its parents', or beyond them by up to half of their distance."""
    share = rng.uniform(-0.5, 1.5, mothers.shape)
    return (mothers + share * (fathers - mothers)).clip(0, 1)


def mutate(children: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    mutated = rng.random(children.shape) < MUTATION
    return np.where(mutated, rng.random(children.shape), children)


def random_search(
    fitness: Fitness, n_genes: int, budget: int, rng: np.random.Generator
) -> list[np.ndarray]:
    points = rng.random((budget, n_genes))
    fitness(points)
    return [points]


def differential(
    fitness: Fitness, n_genes: int, budget: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """SciPy's differential evolution, with the genetic algorithm's population size."""
    if budget < POPULATION:
        return random_search(fitness, n_genes, budget, rng)
    tried = []

    def loss(points: np.ndarray) -> np.ndarray:
        tried.append(points.T.copy())  # SciPy returns only the last generation
        return -fitness(points.T)

    differential_evolution(
        loss,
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
    return tried


OPTIMISERS = {"genetic": genetic, "random": random_search, "differential_evolution": differential}
