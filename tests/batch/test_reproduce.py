import asyncio
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import nbformat
import pandas as pd
import pytest
from jupyter_client import KernelClient
from jupyter_core.utils import run_sync
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from rse.batch import catalogue, execute
from rse.cli import main
from rse.compiled.jit import NOTICE


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("99", "06_ablation"),
        ("-p sede 3", "seed"),
        ("03 -p seed 3", "choose from datasets"),
        ("-p datasets wine,vine", "unknown dataset 'vine'"),
        ("06 -p datasets []", "must not be empty"),
        ("-p dataset wine,car", "one name"),
        ("-p seed 1.5", "whole number"),
        ("-p seed -1", "at least 0"),
        ("-p repeats 1", "at least 2"),
        ("-p lam nan", "number"),
        ("-p noises 0.1,much", "'much'"),
        ("-p n_jobs 2", "--jobs"),
        ("-p r 0.1 -p s 100", "(1 - r) * s must be at most"),
        ("16 -p r 1e200", "overflows"),
        ("11 -p outer_folds 500", "too few for 500 by 5 folds"),
        ("12 -p max_rows 8", "8 rows of"),
        ("06 -p more_methods cart,crat", "'crat'"),
        ("06 -p more_methods gn", "paper's five"),
        ("06 -p more_methods absent.py:mine", "no Python file 'absent.py'"),
        ("06 -p datasets a,b/my.csv:y", "A comma separates"),
        ("13 -p lam 1e200", "overflows"),
        ("06 -p datasets wine,absent.csv:outcome", "absent.csv"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(tmp_path, capsys, arguments, cause):
    assert main(["reproduce", *arguments.split(), "--out", str(tmp_path / "out")]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_sources_are_never_the_output(capsys):
    assert main(["reproduce", "03", "--out", str(catalogue.NOTEBOOKS.parent)]) == 2
    assert "the project's notebooks" in capsys.readouterr().err


def test_notebooks_by_number_name_or_path_and_typed_values():
    chosen = catalogue.select(["6", "datasets", "notebooks/10_noise_importance.ipynb"])
    given = {"seed": "3", "datasets": "wine,CAR", "noises": "0,1", "repeats": "10"}
    assert [request.changed for request in catalogue.parse(chosen, given)] == [
        {"datasets": ["Wine", "Car"]},
        {"seed": 3, "datasets": ["Wine", "Car"]},
        {"seed": 3, "noises": [0.0, 1.0]},
    ]
    assert [int(path.name[:2]) for path in catalogue.select([])] == list(range(11))


@pytest.mark.slow
def test_other_parameters_change_the_output_and_get_their_own_folder(tmp_path):
    assert main(["reproduce", "07", "-p", "datasets", "iris", "--out", str(tmp_path)]) == 0
    (folder,) = tmp_path.iterdir()
    assert folder.name == "datasets=Iris"
    assert pd.read_csv(folder / "tables/correct_predictions.csv")["ours rows"].tolist() == [50] * 3
    assert (folder / "figures/confusion_iris.pdf").read_bytes().startswith(b"%PDF")
    index = (folder / "index.html").read_text("utf-8")
    assert 'href="notebooks/07_confusion_matrices.html"' in index
    assert 'src="figures/confusion_iris.png"' in index
    assert index.index("#figure-confusion_iris") < index.index("Not from this run")
    page = (folder / "notebooks/07_confusion_matrices.html").read_text("utf-8")
    assert "Run with other parameters" in page
    assert "Stored outputs" not in page
    assert "rse reproduce 08" in (folder / "notebooks/08_nemenyi.html").read_text("utf-8")


@pytest.mark.slow
def test_a_failing_cell_names_the_notebook_and_keeps_earlier_results(trial, capsys):
    write = "with open('result.txt', 'w') as file: file.write('{}')"
    for code, status in ((write.format("good"), 0), (write.format("bad") + "\n1 / 0", 1)):
        trial(code)
        trial(name="03_later")
        assert main(["reproduce", "--jobs", "1"]) == status
        assert Path("results/result.txt").read_text() == "good"
    assert "01_trial failed in cell [3]: ZeroDivisionError" in capsys.readouterr().err
    assert "earlier run" in Path("results/notebooks/01_trial.html").read_text("utf-8")


@pytest.mark.slow
def test_each_notebooks_sockets_are_closed_whether_it_fails_or_not(trial, monkeypatch):
    clients, start = [], KernelClient.start_channels

    def noted(client):
        clients.append(client)
        start(client)

    monkeypatch.setattr(KernelClient, "start_channels", noted)
    trial("1", name="01_works")
    trial("1 / 0", name="03_fails")
    assert main(["reproduce", "--jobs", "1"]) == 1
    assert [client.channels_running for client in clients] == [False, False]


@pytest.mark.slow
def test_a_users_file_reaches_the_kernel_and_its_folder_reaches_no_page(trial, tmp_path, capsys):
    Path("my.csv").write_text("x,outcome\n" + "0.5,a\n1.5,b\n2.5,a\n" * 10 + "3.5,\n")
    code = "import rse; print([len(rse.load_dataset(name)[1]) for name in datasets])"
    trial(code, parameters="datasets: list[str] = ['Iris']")
    assert main(["reproduce", "-p", "datasets", "wine,my.csv:outcome"]) == 0
    assert "rse: my.csv: " in capsys.readouterr().err  # the row without a class
    (folder,) = Path("results").iterdir()
    assert folder.name.startswith("datasets=Wine,my.csv-outcome-")
    assert "[178, 30]" in (folder / "notebooks/01_trial.html").read_text("utf-8")
    for file in folder.rglob("[!.]*.*"):
        text = file.read_text("utf-8")
        assert "my.csv" in text
        assert tmp_path.name not in text and "datasets.py" not in text
    assert main(["reproduce", "-p", "datasets", "my.csv:income"]) == 2


@pytest.mark.slow
def test_the_papers_notebooks_divide_the_cores_while_others_wait(trial):
    names = ["01_paper", "11_long", "12_next", "13_last"]
    for name in names:
        trial("print(n_jobs)", name=name, parameters="n_jobs = -1")
    assert main(["reproduce", "--all", "--jobs", "2"]) == 1  # they have no stored outputs
    last = [nbformat.read(f"results/notebooks/{name}.ipynb", 4).cells[-1] for name in names]
    assert [cell.outputs[0].text for cell in last] == ["1\n", "2\n", "2\n", "2\n"]


@pytest.mark.parametrize(
    "name",
    [
        "index.html",
        "run.json",
        "tables",
        "notebooks/08_nemenyi.ipynb",
        "tables/table_3_datasets.tex",
    ],
)
def test_a_folder_where_a_users_file_is_in_the_way_is_refused_first(tmp_path, capsys, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("<title>Two-term RS-entropy trees, by me</title>")
    before = set(tmp_path.rglob("*"))
    assert main(["reproduce", "03", "--out", str(tmp_path)]) == 2
    assert f"would overwrite {name!r}" in capsys.readouterr().err
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.slow
def test_an_edit_stays_where_it_is_until_its_notebook_runs(trial, capsys):
    trial("1")
    trial("2", name="18_template")
    assert main(["reproduce", "01"]) == 1  # it has no stored outputs
    copy = Path("results/notebooks/18_template.ipynb")
    copy.write_text("my edit")
    main(["reproduce", "01"])
    assert copy.read_text() == "my edit"
    assert not list(Path("results").glob("set_aside*"))
    main(["reproduce", "18"])
    assert Path("results/set_aside_1/notebooks/18_template.ipynb").read_text() == "my edit"
    assert "set_aside_1" in capsys.readouterr().err
    assert "earlier run" in Path("results/notebooks/01_trial.html").read_text("utf-8")


def test_on_windows_each_lane_gets_the_event_loop_that_zmq_needs(monkeypatch):
    made = []

    class Policy:
        def new_event_loop(self):
            made.append(asyncio.SelectorEventLoop())
            return made[-1]

    monkeypatch.setattr("jupyter_core.utils.sys", Mock(platform="win32", version_info=(3, 11)))
    monkeypatch.setattr(asyncio, "WindowsSelectorEventLoopPolicy", Policy, raising=False)
    used = []

    async def note_loop(_):
        used.append(asyncio.get_running_loop())

    execute.run_each(run_sync(note_loop), [Path("a")], 1)  # as nbclient runs its client
    assert used == made
    used[0].close()


@pytest.mark.slow
def test_refresh_stores_outputs_but_no_progress_or_failure(trial):
    code = "from rse.experiments.progress import progress\nsum(progress(range(n), n))"
    source = trial(code, parameters="n = 4")
    assert main(["refresh", "01"]) == 0
    notebook = nbformat.read(source, 4)
    assert [cell.get("execution_count") for cell in notebook.cells] == [None, 1, 2]
    assert [output.data for output in notebook.cells[-1].outputs] == [{"text/plain": "6"}]
    before = trial("1 / 0").read_bytes()
    assert main(["refresh", "01"]) == 1
    assert [path.read_bytes() for path in source.parent.iterdir()] == [before]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_shows_the_time_left_and_a_signal_keeps_what_is_finished(trial, stop):
    import pty
    import termios

    trial("print('kept')")
    slow = "for i in progress(range(600), 600, 'naps'): time.sleep(0.2)"
    imports = "import os, time\nfrom rse.experiments.progress import progress"
    file = f"open({str(Path('kernel').absolute())!r}, 'w')"
    mark = f"print(os.getpid(), os.environ['RSE_RUN_CACHE'], file={file}, flush=True)"
    source = trial(imports, mark, slow, name="03_slow")
    program = (
        "import sys, pathlib, signal; from rse import cli; from rse.batch import catalogue;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "catalogue.NOTEBOOKS = pathlib.Path(sys.argv[1]);"
        "sys.exit(cli.main(['reproduce', '--jobs', '1']))"
    )
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    with subprocess.Popen([sys.executable, "-c", program, source.parent], stderr=terminal) as run:
        os.close(terminal)
        shown = b""
        while not re.search(rb"03_slow \[\d\] naps .* \d+/600, \d+:\d\d left", shown):
            shown += os.read(screen, 4096)
        run.send_signal(stop)
        assert run.wait(60) == 130
    last = os.read(screen, 2**16)
    os.close(screen)
    assert b"interrupted" in last and b"Traceback" not in last
    pid, run_cache = Path("kernel").read_text().split()
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)
    assert not Path(run_cache).exists()
    assert '"not finished"' in Path("results/run.json").read_text("utf-8")
    assert "Stored outputs" not in Path("results/notebooks/01_trial.html").read_text("utf-8")
    assert "Stored outputs" in Path("results/notebooks/03_slow.html").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(("said", "status"), [(NOTICE, 0), ("a warning", 1)])
def test_nbval_overlooks_only_the_notice_of_compiling(tmp_path, said, status):
    cell = new_code_cell(f"import sys; print({said!r}, file=sys.stderr)", execution_count=1)
    nbformat.write(new_notebook(cells=[cell]), tmp_path / "a.ipynb")
    settings = catalogue.NOTEBOOKS.parent / "pyproject.toml"
    command = [sys.executable, "-m", "pytest", "-c", settings, "a.ipynb"]
    assert subprocess.run(command, cwd=tmp_path).returncode == status


@pytest.mark.slow
def test_a_changed_number_fails_nbval(tmp_path):
    notebook = nbformat.read(catalogue.select(["03"])[0], as_version=4)
    shown = [output.data for cell in notebook.cells for output in cell.get("outputs", [])]
    stored = next(data for data in shown if "0.7620" in data["text/plain"])
    stored["text/plain"] = stored["text/plain"].replace("0.7620", "0.7621")
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "changed.ipynb"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 1
    assert "1 failed" in run.stdout
    assert "0.7621" in run.stdout


@pytest.mark.slow
def test_each_notebook_has_a_fresh_kernel_and_they_share_a_private_folder(trial, capsys):
    shared = "import os, sys, pathlib; folder = pathlib.Path(os.environ['RSE_RUN_CACHE'])"
    trial("import os; os._exit(1)", name="01_dies")
    trial(shared, "sys.mark = 1; (folder / 'left').touch()", name="02_first")
    trial(shared, "print(hasattr(sys, 'mark'), os.listdir(folder))", name="03_second")
    assert main(["reproduce", "--jobs", "1"]) == 1
    assert "01_dies failed: its kernel died" in capsys.readouterr().err
    cell = nbformat.read("results/notebooks/03_second.ipynb", 4).cells[-1]
    assert cell.outputs[0].text == "False ['left']\n"


@pytest.mark.slow
def test_a_users_settings_do_not_reach_our_notebooks(trial, tmp_path, monkeypatch):
    (tmp_path / "matplotlibrc").write_text("text.usetex: True")
    startup = tmp_path / "ipython/profile_default/startup"
    startup.mkdir(parents=True)
    (startup / "mine.py").write_text("mine = True")
    monkeypatch.setenv("MATPLOTLIBRC", str(tmp_path))
    monkeypatch.setenv("MPLBACKEND", "svg")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    code = "print(m.rcParams['text.usetex'], 'inline' in m.get_backend(), 'mine' in dir())"
    trial("import matplotlib as m", code)
    assert main(["reproduce"]) == 1  # it has no stored outputs
    cell = nbformat.read("results/notebooks/01_trial.ipynb", 4).cells[-1]
    assert cell.outputs[0].text == "False True False\n"


@pytest.mark.slow
def test_a_home_that_cannot_be_written_leaves_no_warning(trial, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "file/home"))
    monkeypatch.delenv("MPLCONFIGDIR", raising=False)
    trial("import matplotlib")
    assert main(["reproduce"]) == 0
    assert nbformat.read("results/notebooks/01_trial.ipynb", 4).cells[-1].outputs == []


@pytest.mark.slow
def test_with_other_parameters_the_headline_leads_and_prose_about_the_defaults_is_folded(trial):
    code = "from rse.publish.show import Show\nShow().headline([f'Mine leads by {seed}.'])"
    source = trial(code, parameters="seed = 1")
    notebook = nbformat.read(source, 4)
    notebook.cells.append(
        new_markdown_cell("It leads by *one*.", metadata={"tags": ["default-run"]})
    )
    nbformat.write(notebook, source)
    trial(name="00_plain")
    assert main(["reproduce", "-p", "seed", "2"]) == 0
    index = Path("results/seed=2/index.html").read_text("utf-8")
    assert (
        index.index("nothing to match") < index.index("Mine leads by 2.") < index.index("Contents")
    )
    page = Path("results/seed=2/notebooks/01_trial.html").read_text("utf-8")
    assert re.search(
        r"not this one</summary>\s*<p>It leads by <em>one</em>.</p>\s*</details>", page
    )
    assert "is folded away" in page
    assert "00_plain" not in index.partition('id="this-run"')[2].partition("</section>")[0]
    assert "takes none" in Path("results/seed=2/notebooks/00_plain.html").read_text("utf-8")


@pytest.mark.slow
def test_a_notebook_that_is_named_is_not_deselected():
    command = [sys.executable, "-m", "pytest", "--co", "-q", "notebooks/18_your_criterion.ipynb"]
    run = subprocess.run(command, cwd=catalogue.NOTEBOOKS.parent, capture_output=True, text=True)
    assert run.returncode == 0
    assert "Cell 1" in run.stdout and "deselected" not in run.stdout


@pytest.mark.slow
@pytest.mark.parametrize(("end", "status"), [("pass", 0), ("os._exit(1)", 1)])
def test_only_a_kernel_that_died_is_heard_in_the_terminal(trial, capfd, end, status):
    trial(
        f"import os, time; os.write(2, b'last words'); time.sleep(1); {end}", parameters="seed = 0"
    )
    assert main(["reproduce", "-p", "seed", "1"]) == status
    assert ("last words" in capfd.readouterr().err) == bool(status)
