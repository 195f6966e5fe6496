import pytest
from jupyter_client.manager import run_kernel

from rse.experiments.progress import progress


def test_results_pass_through_and_a_pipe_gets_no_bar(capsys):
    assert list(progress(iter("abc"), 3, "letters")) == ["a", "b", "c"]
    assert capsys.readouterr() == ("", "")


@pytest.mark.slow
def test_a_front_end_sees_the_time_left_and_nbval_sees_nothing():
    code = (
        "import time; from rse.experiments.progress import progress\n"
        "for _ in progress(range(3), 3, 'naps'): time.sleep(0.15)"
    )
    shown = {}
    with run_kernel() as client:
        for attended in (True, False):
            messages = []
            client.execute_interactive(code, allow_stdin=attended, output_hook=messages.append)
            outputs = [m for m in messages if m["msg_type"] not in ("status", "execute_input")]
            shown[attended] = [m["content"].get("data") for m in outputs]
    assert shown[False] == []
    assert any("1/3, 00:0" in data.get("text/plain", "") for data in shown[True])
    assert shown[True][-1] == {}
