from rse import Method
from rse.plots.style import look, reserve_looks


def test_added_methods_look_the_same_whatever_a_notebook_draws_first():
    added = [Method("mine"), "CART", "yours"]
    reserve_looks(added)
    first = [look(name) for name in ("mine", "yours", "another line")]
    reserve_looks([])
    look("another line")
    reserve_looks(added)
    second = [look(name) for name in ("another line", "yours", "mine")]
    assert first == second[::-1]
    assert len({style["color"] for style in [*first, look("CART")]}) == 4
