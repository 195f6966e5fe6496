"""What a reader does first: rename a notebook in JupyterLab, change a parameter, and Run All."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from rse.batch import catalogue

pytestmark = pytest.mark.browser


@pytest.fixture
def lab(tmp_path):
    """A server in an empty folder, with none of this machine's settings. Gives its details."""
    folders = {
        f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")
    }
    (tmp_path / "work").mkdir()
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with subprocess.Popen(command, cwd=tmp_path / "work", env=os.environ | folders) as server:
        try:
            # The server writes this page once it listens, and just after its details.
            while not list(tmp_path.glob("RUNTIME/jpserver-*-open.html")):
                assert server.poll() is None
                time.sleep(0.2)
            (details,) = tmp_path.glob("RUNTIME/jpserver-*.json")
            yield json.loads(details.read_bytes())
        finally:
            server.terminate()


def choose(page, menu, command):
    page.get_by_role("menuitem", name=menu, exact=True).click()
    page.locator(f".lm-Menu [data-command='{command}']").click()


def set_datasets(page, value):
    """Type a line under the defaults, which has neither a type nor a comment."""
    page.locator(".jp-CodeCell .cm-content").first.click()
    page.keyboard.press("ControlOrMeta+End")
    page.keyboard.insert_text(f"\ndatasets = {value!r}")


def test_rename_change_a_parameter_and_run_all(page, lab):
    from playwright.sync_api import expect

    (source,) = catalogue.select(["03"])
    shutil.copy(source, lab["root_dir"])
    page.set_viewport_size({"width": 1280, "height": 4000})  # only the cells in view are drawn
    page.set_default_timeout(120_000)
    page.goto(f"{lab['url']}lab/tree/{source.name}?token={lab['token']}")
    page.get_by_text("| Idle").wait_for()

    choose(page, "File", "docmanager:rename")
    page.locator(".jp-Dialog input").fill("my study.ipynb")
    page.keyboard.press("Enter")
    page.get_by_role("tab", name="my study.ipynb").wait_for()

    set_datasets(page, "iris, sonar")
    choose(page, "Run", "runmenu:run-all")
    outputs = page.locator(".jp-OutputArea-output")
    table = outputs.locator("table", has_text="Sonar").first
    table.wait_for()
    expect(table).to_contain_text("208")  # Sonar's rows
    expect(table).not_to_contain_text("Glass")

    cells = json.loads(source.read_bytes())["cells"]
    stored = [output["metadata"] for cell in cells for output in cell.get("outputs", [])]
    caption = next(about["rse"]["caption"] for about in stored if "caption" in about.get("rse", {}))
    expect(outputs.get_by_text(caption)).to_have_count(1)
    n_about_defaults = sum("default-run" in cell["metadata"].get("tags", []) for cell in cells)
    labels = page.locator(".jp-RenderedMarkdown em", has_text="At the default settings:")
    assert n_about_defaults
    expect(labels).to_have_count(n_about_defaults)

    set_datasets(page, "irs")
    choose(page, "Run", "runmenu:run-all")
    outputs.get_by_text("unknown dataset 'irs'; did you mean").wait_for()
