"""An audit as a report."""

import re

from .._base.text import columns, counted, labelled
from .measurements import Case, Defect, Measurements


def report(audit: Measurements) -> str:
    summary = {
        "audited": f"{audit.activation}, against {audit.reference}, in {audit.format}",
        "misrounded": f"{audit.misrounded:,} of {audit.inputs:,} finite inputs",
        "max steps": f"{audit.max_steps:,} from the reference's result",
    }
    if audit.max_ulps is not None:
        summary["max ulps"] = f"{audit.max_ulps:.4f} from the real value"
    counts = (f"{_bucket(most)}: {n:,}" for most, n in audit.histogram.items())
    summary["by steps"] = "; ".join(counts)
    if audit.notes:
        summary["note"] = "; ".join(audit.notes)
    sections = labelled(summary), _worst(audit), _regions(audit), _defects(audit)
    return "\n\n".join([*sections, labelled({"universal": str(audit.verdict)})])


def _bucket(most: float) -> str:
    return f"{most // 2 + 1:,} to {most:,}" if 2 < most < float("inf") else str(most)


def _errors(audit: Measurements, steps: float, ulps: float) -> list[str]:
    return [f"{steps:,.0f}", f"{ulps:.4f}" if audit.worst_by_ulps else "-"]


def _worst(audit: Measurements) -> str:
    def row(case: Case) -> list[str]:
        bits = f"0x{int(audit.format.to_bits(case.input)):0{-(-audit.format.bits // 4)}x}"
        exact = re.sub(r"\.?0*p", "p", case.input.hex())
        values = [_number(audit, x) for x in (case.input, case.got, case.expected)]
        return [values[0], exact, bits, *values[1:], *_errors(audit, case.steps, case.ulps)]

    cases = {case.input: case for case in (*audit.worst_by_steps, *audit.worst_by_ulps[:2])}
    headings = ["worst inputs", "hex", "bits", "got", "reference", "steps", "ulps"]
    return columns([headings, *map(row, cases.values())])


def _regions(audit: Measurements) -> str:
    rows = [
        [
            *(_number(audit, end) for end in (region.low, region.high)),
            *(f"{count:,}" for count in (region.inputs, region.misrounded)),
            *_errors(audit, region.max_steps, region.max_ulps),
        ]
        for region in audit.regions
    ]
    return columns([["from", "to", "inputs", "misrounded", "max steps", "max ulps"], *rows])


def _defects(audit: Measurements) -> str:
    defects = {
        "spurious NaN or inf": audit.non_finite,
        "out of range": audit.out_of_range,
        "not monotone": audit.non_monotone,
        "subnormals flushed": audit.flushed,
        "depends on position": audit.position_dependent,
    }
    lines = {label: _defect(audit, defect) for label, defect in defects.items()}
    for x, both in audit.at_infinity.items():
        got, expected = (" or ".join(_number(audit, y) for y in each) or "unknown" for each in both)
        lines[f"at {x}"] = f"{got} (reference: {expected})"
    return labelled(lines)


def _defect(audit: Measurements, defect: Defect) -> str:
    if defect.first is None:
        return "none"
    x, got, expected = (_number(audit, each) for each in defect.first[:3])
    inputs = counted(defect.count, "input")
    return f"{inputs}; at {x} the result is {got} (reference: {expected})"


def _number(audit: Measurements, x: float) -> str:
    """With enough digits to identify it in the format."""
    return f"{x + 0.0:.{int((audit.format.fraction_bits + 1) * 0.302) + 2}g}"
