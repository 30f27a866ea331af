"""The `exactnet` command."""

import argparse
import io
import re
import sys
import traceback
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, NoReturn, TextIO, cast

from .._base import errors
from .._native import __version__
from . import audit, check, construct, demo, eval, export, matmul, paper, reveal, sums, verify
from .report import Exit, Report
from .streams import Diagnostics

_COMMANDS = {
    "demo": demo,
    "construct": construct,
    "verify": verify,
    "eval": eval,
    "export": export,
    "check": check,
    "audit": audit,
    "sums": sums,
    "matmul": matmul,
    "reveal": reveal,
    "paper": paper,
}
_REFUSALS = errors.ArgumentTypeError, errors.InputError, errors.LimitError, errors.MissingExtraError
_NEGATIVE_NUMBER = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        # argparse would take -1e-3, -0x1p3 and -inf for options.
        self._negative_number_matcher = _NEGATIVE_NUMBER

    def error(self, message: str) -> NoReturn:
        raise errors.InputError(f"{message}\n{self.format_usage().rstrip()}")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="exactnet",
        description="Floating-point neural networks, to the bit.",
        epilog="Exit status: 0 proved or done, 1 refuted, 2 bad input, 3 unknown, "
        "4 internal error, 5 output not written.",
    )
    parser.add_argument("--version", action="version", version=f"exactnet {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    with redirect_stderr(cast(TextIO, Diagnostics())):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            report, as_json = _run(sys.argv[1:] if argv is None else argv)
        if caught:
            report.facts["warnings"] = [str(warning.message) for warning in caught]
        try:
            return report.exit if report.write(as_json) else Exit.UNWRITTEN
        except KeyboardInterrupt:
            return Exit.INTERRUPTED
        except Exception:  # Python's own status for an exception is 1, which means refuted.
            traceback.print_exc()
            return Exit.INTERNAL


def _run(words: Sequence[str]) -> tuple[Report, bool]:
    # Known before parsing, so that an error in the arguments is reported in the same form.
    as_json = "--json" in words
    try:
        # argparse prints --help and --version itself, and would not notice a write that fails.
        with redirect_stdout(io.StringIO()) as printed:
            try:
                arguments = _parser().parse_args(words)
            except SystemExit:
                return Report(Exit.DONE, printed.getvalue().rstrip(), {}), False
        as_json = arguments.json
        # Standard output is the report's alone, whatever a user's kernel prints.
        with redirect_stdout(sys.stderr):
            report: Report = _COMMANDS[arguments.command].run(arguments)
    except _REFUSALS as error:
        report = Report.failure(Exit.BAD_INPUT, str(error))
    except OSError as error:
        named = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        report = Report.failure(Exit.BAD_INPUT, named)
    except errors.NotRepresentable as error:
        report = Report.failure(Exit.REFUTED, str(error), status="refuted", pair=error.pair)
    except errors.ConstructionError as error:
        report = Report.failure(Exit.UNKNOWN, str(error), status="unknown", stage=error.stage)
    except errors.UnexplainedError as error:
        report = Report.failure(Exit.UNKNOWN, str(error), status="unknown")
    except errors.ExportError as error:
        report = Report.failure(Exit.REFUTED, str(error), status="refuted")
    except KeyboardInterrupt:
        report = Report.failure(Exit.INTERRUPTED, "interrupted")
    except Exception as error:
        traceback.print_exc()
        report = Report.failure(Exit.INTERNAL, f"internal error: {error}")
    return report, as_json
