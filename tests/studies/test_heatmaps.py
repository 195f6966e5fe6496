import pandas as pd
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.figure import Figure

from rse.search.settings import grid
from rse.studies.heatmaps import tuning_surface


def drawn(tried, parameters):
    ax = Figure().subplots()
    tuning_surface(tried, parameters, "mine", ax)
    return ax


def test_one_parameter_is_a_curve_with_its_best_marked():
    curve, best = drawn(pd.DataFrame({"a": [3, 1, 2], "accuracy": [0.7, 0.5, 0.7]}), ["a"]).lines
    assert curve.get_xydata().tolist() == [[1, 0.5], [2, 0.7], [3, 0.7]]
    assert best.get_xydata().tolist() == [[3, 0.7]]


def test_a_grid_is_a_map_even_with_no_limit_among_its_values():
    tried = grid(a=[1, 2, 3], max_depth=[2, None]).assign(accuracy=[0.1, 0.2, 0.3, 0.9, 0.5, 0.6])
    ax = drawn(tried, ["a", "max_depth"])
    (mesh,) = ax.collections
    assert isinstance(mesh, QuadMesh)
    assert mesh.get_array().tolist() == [[0.1, 0.3, 0.5], [0.2, 0.9, 0.6]]
    assert ax.lines[0].get_xydata().tolist() == [[1, 1]]  # the second of each axis's labels


def test_scattered_settings_are_dots():
    tried = pd.DataFrame({"a": [0.1, 0.5, 0.9], "b": [3, 1, 2], "accuracy": [0.5, 0.7, 0.6]})
    (dots,) = drawn(tried, ["a", "b"]).collections
    assert isinstance(dots, PathCollection)
    assert dots.get_array().tolist() == [0.5, 0.7, 0.6]
