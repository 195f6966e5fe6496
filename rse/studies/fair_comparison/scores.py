"""The study's raw scores."""

from collections.abc import Iterable
from dataclasses import asdict

import pandas as pd

from rse.experiments.comparison import compare
from rse.experiments.design import Study
from rse.experiments.methods import Entrant
from rse.experiments.protocols import Datasets


def nested_scores(
    datasets: Datasets, methods: Iterable[Entrant], study: Study, n_jobs: int
) -> pd.DataFrame:
    """`compare` by the nested protocol: a row per dataset, method and outer `fold`."""
    design = asdict(study) | {"protocol": "nested", "repeats": study.outer_folds}
    return compare(datasets, methods, n_jobs=n_jobs, **design).rename(columns={"repeat": "fold"})
