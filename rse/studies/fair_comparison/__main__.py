"""`python -m rse.studies.fair_comparison` runs the whole study, and stores its scores."""

from rse.studies.fair_comparison import plan, scores

if __name__ == "__main__":
    rows = scores.scores(plan.DATASETS, scores.ARMS, plan.STUDY, plan.N_SEEDS, recompute=True)
    scores.write(rows)
