"""Text for people: values in messages, and layout for a terminal."""

import textwrap

from .arrays import as_doubles

# Longer rows are cut to their ends, here and by `show_point` in the core.
_MOST_SHOWN = 16


def show(values: object) -> str:
    """A value or a row of values, in decimals that identify them in any format."""
    numbers = [repr(number) for number in as_doubles(values, "values").ravel().tolist()]
    if len(numbers) > _MOST_SHOWN:
        numbers[3:-3] = ["..."]
    return numbers[0] if len(numbers) == 1 else f"({', '.join(numbers)})"


def show_miss(got: object, expected: object) -> str:
    """Outputs and their targets. For a long row, the first wrong one, which `show` may hide."""
    outputs, targets = (as_doubles(each, "values").ravel() for each in (got, expected))
    if len(outputs) <= _MOST_SHOWN:
        return f"{show(outputs)}, not {show(targets)}"
    wrong = (outputs != targets).argmax()
    return f"{show(outputs[wrong])} as output {wrong}, not {show(targets[wrong])}"


def counted(count: int, noun: str) -> str:
    """As in "1 input", "2 boxes" and "1,000 inputs"."""
    plural = f"{noun}es" if noun.endswith(("x", "ch")) else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def labelled(lines: dict[str, str]) -> str:
    margin = max(map(len, lines)) + 2
    wrapper = textwrap.TextWrapper(
        96, subsequent_indent=" " * margin, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(wrapper.fill(label.ljust(margin) + text) for label, text in lines.items())


def columns(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
