"""The one rule for a folder of results."""

import errno
import json
import shutil
import sys
from pathlib import Path

import pytest

from rse.batch import Failed, Refused
from rse.batch.folders import CHECKSUMS, Results


def save(folder, files, job="job"):
    results = Results(folder, files)
    for name, text in files.items():
        (results.staging(job) / name).parent.mkdir(exist_ok=True)
        (results.staging(job) / name).write_text(text)
    results.save()


def contents(folder):
    files = [file for file in folder.rglob("*") if file.is_file() and file.name != CHECKSUMS]
    return {file.relative_to(folder).as_posix(): file.read_text() for file in files}


def test_a_job_replaces_its_files_and_no_others(tmp_path, capsys):
    (tmp_path / "notes").write_text("mine")
    save(tmp_path, {"a": "old", "tables/b": "old"})
    save(tmp_path, {"c": "other"}, job="another")
    save(tmp_path, {"a": "new"})
    assert contents(tmp_path) == {"notes": "mine", "a": "new", "c": "other"}
    assert capsys.readouterr().err == ""


def test_in_our_folder_whatever_we_did_not_write_is_set_aside(tmp_path, capsys):
    save(tmp_path, {"edited": "old", "outdated": "old"})
    (tmp_path / "folder").mkdir()
    mine = dict.fromkeys(["edited", "outdated", "added", "tables", "folder/inner"], "mine")
    for name in mine:
        (tmp_path / name).write_text("mine")
    new = dict.fromkeys(["edited", "added", "tables/a", "folder"], "new")
    save(tmp_path, new)
    assert contents(tmp_path / "set_aside_1") == mine
    assert str(tmp_path / "set_aside_1") in capsys.readouterr().err
    (tmp_path / "edited").write_text("again")
    save(tmp_path, new)
    assert contents(tmp_path / "set_aside_1") == mine
    assert contents(tmp_path / "set_aside_2") == {"edited": "again"}


def test_any_other_folder_is_refused_or_loses_nothing(tmp_path):
    (tmp_path / "a").write_text("mine")
    with pytest.raises(Refused, match="would overwrite 'a'"):
        Results(tmp_path, ["a", "b"])
    results = Results(tmp_path, ["b"])
    (results.staging("job") / "a").write_text("not expected")
    results.save()
    assert contents(tmp_path / "set_aside_1") == {"a": "mine"}


@pytest.mark.parametrize(
    "old",
    [
        {"index.html": """content="script-src 'none'">\n<link rel="icon" href="data:,">"""},
        {"index.html": "<title>Two-term RS-entropy trees: results</title>"},
        {"tables/your_rules.csv": "leaf,conditions,class,support", "your_model.json": "{}"},
    ],
)
def test_an_earlier_releases_files_are_set_aside_once(tmp_path, old):
    (tmp_path / "tables").mkdir()
    for name, text in old.items():
        (tmp_path / name).write_text(text)
    for _ in range(2):
        save(tmp_path, dict.fromkeys(old, "new"))
    assert [contents(folder) for folder in tmp_path.glob("set_aside*")] == [old]


@pytest.mark.parametrize("damaged", ["{", "[]", '{"a": 1}'])
def test_a_damaged_record_loses_nothing(tmp_path, damaged):
    save(tmp_path, {"a": "old"})
    (tmp_path / CHECKSUMS).write_text(damaged)
    save(tmp_path, {"a": "new"})
    assert contents(tmp_path) == {"a": "new", "set_aside_1/a": "old"}


def test_a_record_cannot_name_a_file_outside_its_folder(tmp_path):
    save(tmp_path / "out", {"a": "same"})
    (tmp_path / "a").write_text("same")
    entry = json.loads((tmp_path / "out" / CHECKSUMS).read_text())["a"]
    record = dict.fromkeys(["../a", str(tmp_path / "a"), "."], entry)
    (tmp_path / "out" / CHECKSUMS).write_text(json.dumps(record))
    save(tmp_path / "out", {"b": "new"})
    assert contents(tmp_path) == {"a": "same", "out/a": "same", "out/b": "new"}


def hold_open(monkeypatch, file):
    """As Windows does while Excel has the file."""
    rename = Path.rename

    def rename_others(source, target):
        if source == file:
            raise PermissionError(errno.EACCES, "In use", str(source), None, str(target))
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", rename_others)


@pytest.mark.parametrize("held", ["a", "b", "c", CHECKSUMS])
def test_a_file_that_is_opened_during_a_run_leaves_all_the_old_ones(tmp_path, monkeypatch, held):
    save(tmp_path, dict.fromkeys("abc", "old"))
    (tmp_path / "a").write_text("edited")
    results = Results(tmp_path, "abd")
    for name in "abd":
        (results.staging("job") / name).write_text("new")
    hold_open(monkeypatch, tmp_path / held)
    with pytest.raises(Failed, match=f"{held}: In use"):
        results.save()
    assert contents(tmp_path) == {"a": "edited", "b": "old", "c": "old"}
    assert results.unchanged() == {"b": "job", "c": "job"}


def test_a_file_that_is_open_at_the_start_is_a_refusal(tmp_path, monkeypatch):
    save(tmp_path, {"a.csv": "old"})
    hold_open(monkeypatch, tmp_path / "a.csv")
    with pytest.raises(Refused, match="a.csv: In use"):
        Results(tmp_path, ["a.csv"])


def test_a_folder_that_denies_new_files_is_refused_at_the_first_try(tmp_path, monkeypatch):
    denied = []

    def deny(path, *_):
        denied.append(path)
        raise PermissionError(errno.EACCES, "Access is denied", path)

    monkeypatch.setattr("os.mkdir", deny)
    with pytest.raises(Refused, match="cannot write to .*: Access is denied"):
        Results(tmp_path, [])
    assert len([path for path in denied if Path(path).parent == tmp_path]) == 1


def test_a_full_disk_is_one_line_and_spoils_nothing(tmp_path, monkeypatch):
    save(tmp_path, {"a": "old", "b": "old"})

    def copy(source, target):
        target.write_text("ne")
        if source.name == "b":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", copy)
    with pytest.raises(Failed, match="cannot write .*: No space left on device"):
        save(tmp_path, {"a": "new", "b": "new"})
    assert contents(tmp_path) == {"a": "old", "b": "old"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs modes")
def test_a_private_file_stays_private(tmp_path):
    save(tmp_path, {"a": "old"})
    (tmp_path / "a").chmod(0o600)
    save(tmp_path, {"a": "new"})
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600
