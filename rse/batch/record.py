"""The record of a run: what ran, with what, and whether it gave the stored numbers."""

import hashlib
import json
import platform
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from rse import __version__
from rse.batch.outputs import Difference
from rse.files.datasets import RESOURCES
from rse.publish.parameters import spell

_DISTRIBUTION = "rse-tree"
_FULL_PATH = re.compile(r"(?<![\w.])(?:[A-Za-z]:)?[/\\](?:[^/\\]+[/\\])+")


@dataclass
class Outcome:
    """What became of one notebook. `matched` is None if there was nothing to match."""

    outcome: str = "not finished"  # or "done", "stopped" by an exit, or "failed"
    seconds: float | None = None
    matched: bool | None = None
    differences: list[Difference] = field(default_factory=list)


@dataclass
class Record:
    """One folder's notebooks, by name. `changed` holds the parameters that are not the defaults."""

    command: list[str]
    changed: dict[str, Any]
    notebooks: dict[str, Outcome]
    #: The user's code that the run used, as `method_files` gives it.
    method_files: dict[str, bytes] = field(default_factory=dict)

    @property
    def differing(self) -> list[str]:
        return [name for name, run in self.notebooks.items() if run.differences]

    @property
    def sentence(self) -> str:
        """Whether the run matched, for the top of the index and the terminal's last line."""
        total = len(self.notebooks)
        matched = [name for name, run in self.notebooks.items() if run.matched]
        if len(matched) == total:
            subject = f"All {total} notebooks" if total > 1 else _subject(matched)
            return f"{subject} gave the stored numbers."
        finished = [name for name, run in self.notebooks.items() if run.outcome == "done"]
        unfinished = [name for name in self.notebooks if name not in finished]
        unmatched = [name for name in finished if self.notebooks[name].matched is None]
        why = "ran with other parameters" if self.changed else "is your own"
        groups = {
            "did not run to the end": unfinished,
            "did not give the stored numbers": self.differing,
            f"{why}, so there is nothing to match": unmatched,
            "gave the stored numbers": matched,
        }
        return " ".join(f"{_subject(names)} {did}." for did, names in groups.items() if names)

    def as_json(self) -> dict[str, Any]:
        """What run.json holds, and the index shows."""
        return {
            "command": [_FULL_PATH.sub("", word) for word in self.command],
            "parameters": {
                name: _FULL_PATH.sub("", spell(value)) for name, value in self.changed.items()
            },
            "method_files": {name: _sha256(code) for name, code in self.method_files.items()},
            "summary": self.sentence,
            "rse": {"version": __version__, "commit": _commit()},
            "python": platform.python_version(),
            "platform": f"{platform.system()} {platform.machine()}",
            "libraries": {name: _installed(name) for name in _pins()},
            "not_pinned": not_pinned(),
            "notebooks": {name: asdict(run) for name, run in self.notebooks.items()},
        }

    def write(self, folder: Path) -> None:
        text = json.dumps(self.as_json(), indent=2, ensure_ascii=False)
        (folder / "run.json").write_text(text + "\n", encoding="utf-8")
        for name, code in self.method_files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(code)


def method_files(methods: Iterable[str]) -> dict[str, bytes]:
    """The file of each FILE.py:NAME, and the user's files that it imports, as they are now.

    Each is under the name of its copy, such as methods/3f2a9c1b/crit.py. The folder is named for
    the contents, so that two files of one name stay apart, and a copy finds its helpers.
    """
    copies: dict[str, bytes] = {}
    for method in methods:
        from rse.experiments.method_files import files_of  # scikit-learn loads slowly

        files = files_of(method)
        code = {file.relative_to(files[0].parent).as_posix(): file.read_bytes() for file in files}
        version = _sha256(repr(code).encode())[:8]
        copies |= {f"methods/{version}/{name}": content for name, content in code.items()}
    return copies


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _subject(names: list[str]) -> str:
    """Such as "Notebooks 04 and 06". Several are always ours, which have numbers."""
    if len(names) == 1:
        return f"Notebook {names[0]}"
    *others, last = (name[:2] for name in names)
    return f"Notebooks {', '.join(others)} and {last}"


def _pins() -> dict[str, str]:
    """The versions behind the stored outputs, from the package's extra `pinned`."""
    try:
        requirements = metadata.requires(_DISTRIBUTION) or []
    except metadata.PackageNotFoundError:  # a checkout that is only on the path
        return {}
    return dict(re.findall(r"(?m)^([\w.-]+)==(\S+?) ?; extra == .pinned.", "\n".join(requirements)))


def _installed(library: str) -> str | None:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return None


def not_pinned() -> list[str]:
    """The installed libraries that have other versions than the stored outputs were made with."""
    return [
        f"{library} {version} (pinned: {pin})"
        for library, pin in _pins().items()
        if (version := _installed(library)) not in (pin, None)
    ]


def _commit() -> str | None:
    """That of a checkout, with "-dirty" if it has edits; or the one that pip installed."""
    if (RESOURCES / ".git").exists():
        describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(OSError):
            answer = subprocess.run(describe, cwd=RESOURCES, capture_output=True, text=True)
            return answer.stdout.strip() or None
    with suppress(metadata.PackageNotFoundError):
        origin = metadata.distribution(_DISTRIBUTION).read_text("direct_url.json") or "{}"
        return json.loads(origin).get("vcs_info", {}).get("commit_id")
    return None
