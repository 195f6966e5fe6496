"""The `rse` command."""

import argparse
import sys
from pathlib import Path

from rse.batch import Failed, Refused


def _jobs(text: str) -> int:
    if not text.removeprefix("-").isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"give a number of cores, or -1 for all, not {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rse", description="Two-term RS-entropy decision trees.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    reproduce = commands.add_parser("reproduce", help="regenerate the figures and tables")
    refresh = commands.add_parser("refresh", help="rerun a checkout's notebooks in place")
    for command in (reproduce, refresh):
        command.add_argument(
            "notebooks", nargs="*", metavar="NOTEBOOK", help="numbers or names (default: 00 to 10)"
        )
        command.add_argument("--all", action="store_true", help="also those beyond the paper")
    reproduce.add_argument(
        "--out", type=Path, default="results", metavar="DIR", help="default: results"
    )
    reproduce.add_argument("--jobs", type=_jobs, default=-1, metavar="N", help="default: all cores")
    reproduce.add_argument(
        "-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), dest="parameters",
        help="set a notebook parameter, such as -p seed 3 or -p datasets wine,car",
    )  # fmt: skip
    reproduce.set_defaults(run=_reproduce)
    refresh.set_defaults(run=_refresh)
    return parser


# Each command imports what it needs, so that --help and refusals come at once.


def _reproduce(arguments: argparse.Namespace) -> None:
    from rse.batch import catalogue

    notebooks = catalogue.select(arguments.notebooks, arguments.all)
    changes = catalogue.parse(notebooks, arguments.parameters)
    from rse.batch.runner import reproduce

    print(f"Open {reproduce(changes, arguments.out, arguments.jobs)}")


def _refresh(arguments: argparse.Namespace) -> None:
    from rse.batch import catalogue, runner

    runner.refresh(catalogue.select(arguments.notebooks, arguments.all))


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        arguments.run(arguments)
    except (Refused, Failed) as error:
        print(f"rse: {error}", file=sys.stderr)
        return 2 if isinstance(error, Refused) else 1
    except KeyboardInterrupt:
        print("rse: interrupted; finished results are kept", file=sys.stderr)
        return 130
    return 0
