"""The progress line, on streams that stand in for a terminal, a notebook and a file."""

import io
import subprocess
import sys

import pytest

from exactnet import _progress
from exactnet._progress import Meter


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.fixture
def stderr(monkeypatch):
    def replace(kind, delay=0):
        monkeypatch.setattr(_progress, "_DELAY_SECONDS", delay)
        monkeypatch.setattr(sys, "stderr", kind())
        return sys.stderr

    return replace


@pytest.mark.parametrize("kind", [Terminal, Notebook])
def test_one_line_follows_the_stages_and_is_wiped(kind, stderr):
    stream = stderr(kind)
    with Meter() as meter:
        meter.show("searching", 1, 4)
        Meter().show("a job within", 1, 2)
        meter.show("proving", 9, 10)
    searching, proving, wiped = filter(None, stream.getvalue().split("\r"))
    assert (searching.split()[0], searching.split()[-2]) == ("searching", "25%")
    assert (proving.split()[0], proving.split()[-2]) == ("proving", "90%")
    assert wiped == " " * len(wiped)
    assert len(wiped) >= len(proving.rstrip())


@pytest.mark.parametrize(("kind", "delay"), [(io.StringIO, 0), (Terminal, 3600)])
def test_a_file_or_a_short_job_gets_no_line(kind, delay, stderr):
    stream = stderr(kind, delay)
    with Meter() as meter:
        meter.show("searching", 1, 4)
    assert not stream.getvalue()


def test_a_line_leaves_no_thread_and_does_not_choose_how_processes_start():
    script = """
import io, multiprocessing, sys, threading
from exactnet import _progress
_progress._DELAY_SECONDS = 0
sys.stderr = type("Terminal", (io.StringIO,), {"isatty": lambda self: True})()
with _progress.Meter() as meter:
    meter.show("searching", 1, 4)
print("25%" in sys.stderr.getvalue(), threading.active_count())
print(multiprocessing.get_start_method(allow_none=True))
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == ["True", "1", "None"]
