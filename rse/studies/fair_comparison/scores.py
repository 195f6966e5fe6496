"""The study's raw scores: computing them, and reading and checking those in data/study."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from rse.experiments.comparison import compare
from rse.experiments.design import Study
from rse.experiments.methods import Entrant
from rse.experiments.protocols import Datasets
from rse.experiments.trials import trial
from rse.files.datasets import DATA, load_datasets
from rse.studies.evidence import KEYS, RESULTS, SETTING, as_scores
from rse.studies.fair_comparison import plan, unplanned
from rse.studies.fair_comparison.plan import Arm

FILE = DATA / "study" / "scores.csv"
ARMS = plan.arms() | unplanned.arms()
#: The dataset on which each seed's stored scores are checked. They are small, and between them
#: have numbers, levels, gaps, repeated rows and rare classes.
SAMPLE = {0: "Hepatitis", 1: "Glass", 2: "Scale", 3: "Blood", 4: "Cleveland"}


def nested_scores(
    datasets: Datasets, methods: Iterable[Entrant], study: Study, n_jobs: int
) -> pd.DataFrame:
    """`compare` by the nested protocol, with a row per dataset, method and outer `fold`."""
    design = asdict(study) | {"protocol": "nested", "repeats": study.outer_folds}
    return compare(datasets, methods, n_jobs=n_jobs, **design).rename(columns={"repeat": "fold"})


def tidy(rows: pd.DataFrame, name: str, arm: Arm, study: Study) -> pd.DataFrame:
    """One method's rows with the columns of the stored file, and any parameters of its own."""
    rows = as_scores(rows, study.seed).assign(method=name)
    rows.insert(len(KEYS), "planned", name in plan.arms())
    if name in ARMS:  # of a search in two steps, this is the number in one
        rows["evaluations"] = arm.evaluations
    return rows.astype(dict.fromkeys([*RESULTS, *SETTING], float))


def read() -> pd.DataFrame:
    return pd.read_csv(FILE, float_precision="round_trip")


def write(rows: pd.DataFrame) -> None:
    whole = dict.fromkeys(["leaves", "depth", "max_depth", "min_samples_leaf"], "Int64")
    columns = [*KEYS, "planned", "evaluations", *RESULTS, *SETTING]
    rows[columns].astype(whole).to_csv(FILE, index=False, lineterminator="\n")


def _is_stored(name: str, arm: Arm, study: Study) -> bool:
    """Whether the stored scores of this name are of this method and design, at some seed."""
    same_design = arm.design(replace(study, seed=plan.STUDY.seed)) == arm.design(plan.STUDY)
    return same_design and ARMS.get(name) == arm


def scores(
    datasets: Datasets,
    arms: Mapping[str, Arm],
    study: Study,
    n_seeds: int,
    n_jobs: int = -1,
    recompute: bool = False,
) -> pd.DataFrame:
    """A row for each dataset, seed, outer fold and method. The seeds count up from the study's.

    Whatever the stored scores cover is read from them, unless `recompute` is set, and the column
    `stored` says so. A sample of them is then computed again, and a difference is an error.
    """
    if any(arm.evaluations < 1 for arm in arms.values()):
        raise ValueError("evaluations must be at least 1, since a search must try some setting")
    tables = load_datasets(datasets)
    bundled = [name for name, data in tables.items() if not data.private]
    stored = pd.DataFrame(columns=KEYS) if recompute else read()
    stored = stored[stored.dataset.isin(bundled)]
    parts = []
    for seed in range(study.seed, study.seed + n_seeds):
        seeded = replace(study, seed=seed)
        for name, arm in arms.items():
            missing = dict(tables)
            known = stored[(stored.seed == seed) & (stored.method == name)]
            if len(known) and _is_stored(name, arm, study):
                parts.append(known.assign(stored=True))
                for dataset in known.dataset.unique():
                    del missing[dataset]
            if missing:
                design = arm.design(seeded)
                computed = nested_scores(missing.values(), [arm.method], design, n_jobs)
                parts.append(tidy(computed, name, arm, design).assign(stored=False))
    rows = pd.concat(parts, ignore_index=True)
    if rows.stored.any():
        check(rows.method[rows.stored].unique())
    place = {name: i for i, name in enumerate(tables)}
    return rows.sort_values("dataset", key=lambda names: names.map(place), kind="stable")


def check(methods: Iterable[str]) -> None:
    """Compute these methods' first fold of each of `SAMPLE`, and raise if it is not as stored."""
    stored = read().set_index(KEYS)
    tables = load_datasets(SAMPLE.values())
    for name in methods:
        for seed, dataset in SAMPLE.items():
            arm = ARMS[name]
            study = arm.design(replace(plan.STUDY, seed=seed))
            row = trial(tables[dataset], arm.method, "nested", 0, study)  # never from the cache
            new = tidy(pd.DataFrame([row]), name, arm, study).iloc[0][RESULTS + SETTING]
            old = stored.loc[(dataset, seed, 0, name), RESULTS + SETTING]
            same = np.isclose(old, new.astype(float), rtol=1e-9, atol=0, equal_nan=True)
            if not same.all():
                column = new.index[~same][0]
                raise RuntimeError(
                    f"the stored scores are not what this code computes: for {name} on {dataset}, "
                    f"seed {seed}, fold 0, {column} is stored as {old[column]} but is now "
                    f"{new[column]}. Set the parameter recompute to do without them"
                )


def provenance(rows: pd.DataFrame) -> str:
    """A sentence on how many of the scores were read, and how many computed."""
    n_stored = rows.stored.sum()
    if not n_stored:
        return f"All {len(rows):,} scores were computed."
    n_checked = len(SAMPLE) * rows.method[rows.stored].nunique()
    share = "All" if n_stored == len(rows) else f"{n_stored:,} of the"
    return (
        f"{share} {len(rows):,} scores were read from data/study/scores.csv, and "
        f"{n_checked} of its rows were computed again as a check."
    )
