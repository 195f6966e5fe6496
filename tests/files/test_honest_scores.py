"""What would flatter a tree is left out, or kept in one fold. What only predicts well stays."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import rse
from rse.analyse.plan import Plan
from rse.analyse.trial import hold_out
from rse.files.datasets import load_datasets
from rse.files.preparation import prepare


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def prepared(tmp_path):
    def prepared(table, **options):
        table.to_csv(tmp_path / "t.csv", index=False)
        return prepare(tmp_path / "t.csv", "y", **options)

    return prepared


def noise(rng, n_rows, kind="fractions", n_columns=4):
    draw = {
        "fractions": lambda size: rng.normal(size=size).round(4),
        "whole": lambda size: rng.integers(20, 80, size),
        "flags": lambda size: rng.integers(2, size=size),
        "levels": lambda size: rng.choice(list("abcde"), size),
    }[kind]
    table = pd.DataFrame(draw((n_rows, n_columns))).add_prefix("x")
    return table.assign(y=rng.choice(["sick", "well"], n_rows))


def stay_together(data, key):
    return (pd.Series(data.groups).groupby(np.asarray(key)).nunique() == 1).all()


@pytest.mark.parametrize("times", [2, 5])
@pytest.mark.parametrize(
    ("kind", "n_columns"),
    [("fractions", 4), ("fractions", 1), ("whole", 3), ("flags", 15), ("levels", 6)],
)
def test_copies_share_a_group(prepared, rng, kind, n_columns, times):
    table = pd.concat([noise(rng, 100, kind, n_columns)] * times).sample(frac=1, random_state=0)
    data = prepared(table.assign(row=range(len(table))))
    assert data.X.shape[1] == n_columns
    assert stay_together(data, table.index)
    assert len(set(data.groups)) >= 95


def test_rows_that_were_oversampled_share_a_group(prepared, rng):
    table = noise(rng, 200)
    table = pd.concat(
        [table, table[table.y == "sick"][:20].sample(150, replace=True, random_state=0)]
    )
    assert stay_together(prepared(table), table.index)


def test_copies_do_not_hide_an_identifier(prepared, rng):
    table = noise(rng, 40).assign(who=[f"n{i}" for i in range(40)], ref=rng.permutation(40))
    assert list(prepared(pd.concat([table] * 3)).X) == ["x0", "x1", "x2", "x3"]


@pytest.mark.parametrize(
    ("form", "is_decided"),
    [*product(["plain", "twice", "skewed", "ages"], [False, True]), ("one-hot", False)],
)
def test_rows_that_repeat_by_chance_are_left_as_they_are(prepared, rng, form, is_decided):
    table = noise(rng, 2000, "levels", 3)
    y = table.x0 < table.x1 if is_decided else table.y
    X = table.drop(columns="y")
    X = {
        "plain": X,
        "one-hot": pd.get_dummies(X, dtype=int),
        "twice": X.join(X.map(ord), rsuffix=" code"),
        "skewed": X.assign(x2=rng.geometric(0.6, 2000)),
        "ages": X.assign(x2=rng.integers(18, 90, 2000), sex=rng.integers(2, size=2000)),
    }[form]
    assert prepared(X.assign(y=y)).groups is None


@pytest.mark.parametrize("is_dropped", [False, True])
@pytest.mark.parametrize(
    ("name", "form"),
    [("patient_id", "{}"), ("Subject", "S{}"), ("plot_id", "{}"), ("name", "N {}")],
)
def test_a_subjects_rows_share_a_group(prepared, rng, name, form, is_dropped):
    subject = np.arange(200) // 5
    table = noise(rng, 200).assign(y=rng.integers(2, size=40)[subject])
    table[name] = list(map(form.format, subject))
    data = prepared(table, drop=[name] if is_dropped else [])
    assert name not in data.X
    assert data.groups.tolist() == subject.tolist()
    assert prepared(table, keep=name).groups is None


def test_many_small_sets_of_one_class_are_subjects_whatever_their_name(prepared, rng):
    subject = np.arange(300) // 3
    table = noise(rng, 300).assign(y=rng.integers(2, size=100)[subject])
    assert stay_together(prepared(table.assign(tag=[f"t{i}" for i in subject])), subject)


def chicks(rng, sizes):
    """As in R's ChickWeight, the chicks are numbered diet by diet."""
    chick = np.repeat(np.arange(len(sizes)), sizes)
    return noise(rng, len(chick)).assign(Chick=chick + 1, y=4 * chick // len(sizes))


@pytest.mark.parametrize("form", ["shuffled", "uneven", "uneven text, shuffled"])
def test_values_that_could_name_subjects_are_refused_with_ways_that_work(prepared, rng, form):
    table = chicks(rng, rng.integers(3, 12, 40) if "uneven" in form else [12] * 45 + [7] * 5)
    if "text" in form:
        table["Chick"] = table.Chick.map("c{}".format)
    if "shuffled" in form:
        table = table.sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="'Chick' has rows of one class.*set group.*_id.*in keep"):
        prepared(table)
    assert "Chick" in prepared(table, keep="Chick").X
    renamed = table.rename(columns={"Chick": "Chick_id"})
    for data in (prepared(table, group="chick"), prepared(renamed)):
        assert list(data.X) == ["x0", "x1", "x2", "x3"]
        assert data.groups.tolist() == pd.factorize(table.Chick)[0].tolist()


def test_chicks_in_the_order_of_their_numbers_are_subjects(prepared, rng):
    table = chicks(rng, [12] * 45 + [7] * 5)
    assert prepared(table).groups.tolist() == (table.Chick - 1).tolist()


def test_months_that_give_the_class_are_not_subjects(prepared, rng):
    month = np.arange(240) % 12 + 1
    assert "month" in prepared(noise(rng, 240).assign(month=month, y=month == 2)).X


@pytest.mark.parametrize("form", ["{}", "bird {}"])
def test_equal_sets_of_one_class_are_subjects_whatever_their_name(prepared, rng, form):
    bird = rng.permutation(600) // 20
    table = noise(rng, 600).assign(tag=list(map(form.format, bird)), y=bird % 2)
    data = prepared(table)
    assert "tag" not in data.X
    assert stay_together(data, bird)


def test_the_users_groups_hold_however_large(prepared, rng):
    site = rng.choice(list("abcdef"), 200, p=[0.5, *[0.1] * 5])
    table = noise(rng, 200).assign(site=np.where(np.arange(200) < 3, "", site))
    data = prepared(table, group="site")
    assert len(set(data.groups)) == 6 + 3
    assert data.columns.use["site"] == "left out: names the groups"
    assert "site" in prepared(table, group="site", keep="site").X


@pytest.mark.parametrize("name", ["FeNO", "PAT", "emp", "household", "Subject"])
def test_a_name_alone_leaves_no_column_out(prepared, rng, name):
    values = rng.integers(5, 200, 200)
    if name == "Subject":
        subjects = "art biology chemistry drama English French geography history Latin maths music"
        values = rng.choice([*subjects.split(), "physics"], 200)
    data = prepared(noise(rng, 200).assign(**{name: values}))
    assert name in data.X
    assert data.groups is None


@pytest.mark.parametrize("protocol", ["held-out", "nested"])
def test_twelve_subjects_are_enough_to_compare(tmp_path, rng, protocol):
    noise(rng, 132).assign(Subject=np.arange(132) // 11).to_csv(tmp_path / "t.csv", index=False)
    with pytest.warns(UserWarning, match="make 12 groups"):
        scores = rse.compare(f"{tmp_path}/t.csv:y", ["GN"], protocol=protocol, n_jobs=1)
    assert len(scores) and scores.accuracy.between(0.1, 0.9).all()


def walks(rng, form="%Y-%m-%d"):
    days = pd.date_range("2020-01-01", periods=800).strftime(form)
    table = pd.DataFrame(rng.normal(size=(800, 3)).cumsum(axis=0)).add_prefix("x")
    return table.assign(day=days, y=np.arange(800) // 40 % 2)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%Y%m%d"])
def test_a_series_in_time_is_held_out_in_stretches(prepared, rng, form):
    table = walks(rng, form).sample(frac=1, random_state=0)
    for data in (prepared(table), prepared(table, drop="day")):
        assert data.groups.tolist() == pd.factorize(table.index // 80)[0].tolist()


def test_random_walks_do_not_seem_to_predict_a_slow_class(prepared, rng):
    table = walks(rng)

    def accuracy(data):
        return hold_out(data, Plan.of(data.X, data.y), n_jobs=1, methods=["GN"]).right.GN.mean()

    assert accuracy(prepared(table)) < 0.65
    assert accuracy(prepared(table.drop(columns="day"))) > 0.8


def test_dates_that_do_not_matter_change_nothing(prepared, rng):
    days = rng.choice(pd.date_range("2020-01-01", periods=12).strftime("%Y-%m-%d"), 600)
    assert prepared(noise(rng, 600).assign(day=days).sort_values("y")).groups is None


def test_advice_for_a_dataset_can_be_followed_there(tmp_path, rng):
    table = noise(rng, 60).assign(smokes=rng.choice(["yes", "Yes", "no"], 60))
    table.to_csv(tmp_path / "t.csv", index=False)
    with pytest.warns(UserWarning, match="are merged. FILE:TARGET takes no options") as caught:
        load_datasets(f"{tmp_path}/t.csv:y")
        load_datasets(f"{tmp_path}/t.csv:y")
    assert [warning.filename for warning in caught] == ["t.csv"]
    chicks(rng, range(5, 25)).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match="end its name with _id.*FILE:TARGET takes no options"):
        load_datasets(f"{tmp_path}/t.csv:y")


def test_a_placeholder_among_identifiers_joins_no_rows(prepared, rng):
    ids = [f"p{i // 2}" if i < 100 else "unknown" for i in range(200)]
    assert len(set(prepared(noise(rng, 200).assign(patient=ids)).groups)) == 150


def test_a_dataset_from_a_file_has_its_groups(tmp_path, rng):
    pd.concat([noise(rng, 50)] * 2).to_csv(tmp_path / "t.csv", index=False)
    with pytest.warns(UserWarning, match="Rows that repeat each other are held out together"):
        found = load_datasets([f"{tmp_path / 't.csv'}:y", "blood"])
    assert found["t"].groups.tolist() == [*range(50)] * 2
    assert found["Blood"].groups is None


@pytest.mark.parametrize("largest_step", [4, 10_000, -300])
def test_numbers_that_follow_a_file_sorted_by_class_are_left_out(prepared, rng, largest_step):
    steps = np.sign(largest_step) * rng.integers(1, abs(largest_step), 200)
    table = noise(rng, 200).sort_values("y").assign(ref=10**6 + steps.cumsum())
    assert "ref" not in prepared(table).X


def test_columns_that_simply_predict_well_stay(prepared, rng):
    income = np.sort(rng.choice(10**5, 300, replace=False))
    y = income + rng.normal(0, 5000, 300) > 50_000
    table = pd.DataFrame({"income": income, "y": y, "grade": np.where(y, "A", "B")})
    table["species"] = [f"s{2 * i + k}" for i, k in zip(rng.integers(15, size=300), y, strict=True)]
    table["shop_id"] = rng.integers(30, size=300)
    data = prepared(table)
    assert list(data.X) == ["income", "grade", "species", "shop_id"]
    assert data.groups is None


@pytest.mark.parametrize("gap", [None, "NA"])
@pytest.mark.parametrize(
    ("n_lived", "n_died", "is_left_out"),
    [
        (120, 0, True),
        (119, 1, True),
        (0, 40, True),
        (3, 0, False),
        (0, 12, False),
        (100, 20, False),
    ],
)
def test_a_column_filled_for_one_class_is_left_out(
    prepared, rng, n_lived, n_died, is_left_out, gap
):
    table = noise(rng, 400).assign(y=["lived"] * 150 + ["died"] * 250)
    is_filled = (table.index < n_lived) | (table.index >= 400 - n_died)
    table["boat"] = np.where(is_filled, rng.choice(["A", "B", "13"], 400), gap)
    data = prepared(table)
    assert ("boat" not in data.X) == is_left_out
    assert any(note.kind == "leak" for note in data.notes) == is_left_out
    assert "boat" in prepared(table, keep="boat").X


def test_a_column_with_gaps_stays_where_one_class_is_nearly_all_the_rows(prepared, rng):
    table = noise(rng, 3000).assign(y=np.arange(3000) % 25 == 0)
    table["test"] = table.x0.where(rng.random(3000) < np.where(table.y, 0.1, 0.5))
    assert "test" in prepared(table).X
