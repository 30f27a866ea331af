"""Measure an activation kernel's error at every input."""

import argparse
from functools import partial
from pathlib import Path

from .._audit import MOST_IN_SHORT_ARRAYS, SHORT_ARRAYS, audit
from .._base.errors import InputError
from .._base.extras import require
from . import kernels, options
from .report import Exit, Report

_FIGURES = ("inputs", "misrounded", "max_steps", "max_ulps", "worst_input", "regions")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kernel", help=kernels.HELP)
    parser.add_argument(
        "--format", help="the format, such as float16; not needed for a saved activation"
    )
    parser.add_argument(
        "--reference",
        required=True,
        help="what to compare with: a name, a formula, or another kernel",
    )
    kernels.add_kernel_flags(parser)
    parser.add_argument(
        "--bits", action="store_true", help="read a file's integers as bit patterns"
    )
    options.add_domain(parser)
    parser.add_argument("--max-ulps", type=float, metavar="U", help="fail above this many ulps")
    parser.add_argument("--max-steps", type=float, metavar="N", help="fail above this many steps")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="plot the errors to this image file"
    )
    parser.add_argument("--save", type=Path, metavar="FILE", help="save the captured activation")
    options.add_force(parser)


def run(arguments: argparse.Namespace) -> Report:
    gates = {"ulps": arguments.max_ulps, "steps": arguments.max_steps}
    gates = {unit: limit for unit, limit in gates.items() if limit is not None}
    if not all(limit >= 0 for limit in gates.values()):
        raise InputError("--max-ulps and --max-steps must be 0 or greater")
    find = partial(kernels.implementation, arguments=arguments, bits=arguments.bits)
    activation = find(arguments.kernel, arguments.format)
    reference = find(arguments.reference, activation.format)
    if "ulps" in gates and reference.name is None:
        raise InputError("ulps are measured from a named function or a formula; use --max-steps")
    if arguments.plot:
        kinds = require("matplotlib.backend_bases").FigureCanvasBase.get_supported_filetypes()
        if arguments.plot.suffix[1:].lower() not in kinds:
            raise InputError(f"--plot takes a file that ends in one of {', '.join(kinds)}")
    sources = kernels.sources(arguments.kernel) + kernels.sources(arguments.reference)
    for output in filter(None, (arguments.plot, arguments.save)):
        options.check_output(output, *sources)
    if arguments.save:
        options.check_replaced(arguments.save, "an activation", arguments)
    if arguments.plot and arguments.save and arguments.plot.resolve() == arguments.save.resolve():
        raise InputError("--plot and --save need different files")

    found = audit(activation, reference, options.domain(arguments), skip_short_arrays=True)
    if arguments.plot:
        found.plot(arguments.plot)
    if arguments.save:
        activation.save(arguments.save)
    failures = [
        f"FAILED: {error:,} {unit} is above --max-{unit} {limit:g}"
        for unit, limit in gates.items()
        if (error := getattr(found, f"max_{unit}")) > limit
    ]
    facts = {name: value for name, value in vars(found).items() if not name.startswith("_")}
    facts |= {name: getattr(found, name) for name in _FIGURES}
    exit, facts["status"] = (Exit.REFUTED, "failed") if failures else (Exit.DONE, "done")
    if not failures and any(SHORT_ARRAYS in note for note in found.notes):
        exit, facts["status"] = Exit.UNKNOWN, "unknown"
        failures = [
            "UNKNOWN: the members that were not swept may have greater errors; "
            f"a --domain of up to {MOST_IN_SHORT_ARRAYS:,} inputs covers them"
        ]
    return Report(exit, "\n\n".join([str(found), *failures]), facts)
