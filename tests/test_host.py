"""Living in someone else's process: signals, threads, forks and terminals."""

import os
import platform
import signal
import subprocess
import sys
import threading
import time

import pytest

import exactnet as en
from support import random_targets

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals, fork and terminals")

SMALL_JOB = """
import exactnet as en, pickle, sys, zlib
fmt = en.Format("bfloat16")
def job():
    x = fmt.values(-1e-39, 1e-37)[::3]
    net = en.construct(x, x[::-1], en.Activation("swish", fmt))
    assert net(x).tobytes() == x[::-1].tobytes()
    return zlib.crc32(pickle.dumps(net))
"""


def python(script, **environment):
    command = [sys.executable, "-c", script]
    result = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def interruptible():
    """A shell's background job starts with SIGINT ignored, and passes that on to its children."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_a_signal_stops_a_job_and_other_threads_run_meanwhile():
    fmt = en.Format("bfloat16")
    x, identity = fmt.values(), en.Activation("identity", fmt)
    y = random_targets(fmt, len(x))
    main, seen = threading.main_thread().ident, []

    def interrupt():
        # This thread can run during the native call only if that has let go of the GIL.
        while not sys._current_frames()[main].f_code.co_filename.endswith("_construct.py"):
            time.sleep(0.01)
        time.sleep(0.2)
        seen.append(sys._current_frames()[main].f_code.co_filename)
        os.kill(os.getpid(), signal.SIGINT)

    thread = threading.Thread(target=interrupt)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        en.construct(x, y, identity)
    thread.join()
    assert seen[0].endswith(("_construct.py", "_progress.py"))
    assert en.construct([1], [2], identity)([1]) == 2


@pytest.mark.usefixtures("interruptible")
def test_progress_shows_on_a_terminal_and_ctrl_c_ends_the_command():
    import pty

    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "exactnet", "demo", "--activation", "sigmoid"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"%" not in shown:
            shown += os.read(ours, 100)
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == (b"", 130)
    os.close(ours)


def test_the_network_does_not_depend_on_threads_or_back_end():
    script = SMALL_JOB + "print(job(), en.get_backend())"
    first = python(script, RAYON_NUM_THREADS="1", EXACTNET_BACKEND="soft").split()
    second = python(script, RAYON_NUM_THREADS="5", EXACTNET_BACKEND="portable").split()
    assert (first, second) == ([first[0], "soft"], [first[0], "portable"])


def test_a_forked_child_can_work():
    script = """
import os
first = job()
if not os.fork():
    os._exit(job() != first)
print(os.wait()[1])
"""
    assert python(SMALL_JOB + script) == "0\n"


@pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="sets MXCSR through glibc"
)
def test_a_thread_that_flushes_subnormals_changes_nothing():
    script = """
import ctypes
first, tiny = job(), 5e-324
libm, environment = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
libm.fegetenv(environment)
environment[7] |= 0x8040
libm.fesetenv(environment)
print(tiny * 2 == 0, job() == first, tiny * 2 == 0)
"""
    assert python(SMALL_JOB + script) == "True True True\n"
