"""Living in someone else's process: signals, threads, forks and terminals."""

import os
import pickle
import platform
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import exactnet as en
from support import by_tier, random_targets

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals, fork and terminals")

SMALL_JOB = """
import exactnet as en, numpy as np, pickle, sys, zlib
fmt = en.Format("bfloat16")
def job():
    x = fmt.values(-1e-39, 1e-37)[::3]
    net = en.construct(x, x[::-1], en.Activation("swish", fmt))
    assert net(x).tobytes() == x[::-1].tobytes()
    dense = en.Network([(x[-64:].reshape(32, 2), x[:32])], net.activation)(x[:64].reshape(32, 2))
    rounded = fmt.round(np.arange(0, 2**24, 999, dtype=np.uint32).view(np.float32))
    audit = str(en.audit(net.activation.perturbed(1), "swish", en.Interval(-1e-37, 1e-37)))
    return zlib.crc32(pickle.dumps((net, dense.tobytes(), rounded.tobytes(), audit)))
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
        while not sys._current_frames()[main].f_code.co_filename.endswith("/construct.py"):
            time.sleep(0.01)
        time.sleep(0.2)
        seen.append(sys._current_frames()[main].f_code.co_filename)
        os.kill(os.getpid(), signal.SIGINT)

    thread = threading.Thread(target=interrupt)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        en.construct(x, y, identity)
    thread.join()
    assert seen[0].endswith(("/construct.py", "_progress.py"))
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


def test_calls_from_several_threads_share_their_objects():
    fmt, rng = en.Format("float16"), np.random.default_rng(0)
    gelu, kernel = en.Activation("gelu", fmt), en.Activation.capture(np.tanh, "float32")
    shared = en.Network([(fmt.round(rng.normal(size=(64, 64))), np.zeros(64))], gelu)

    def job(seed):
        x, y = fmt.values()[seed::301], random_targets(fmt, (64, 64), seed)
        under = en.Execution(f"random({seed})")
        nets = en.construct(x, x[::-1], gelu), en.construct(x[:9], x[-9:], kernel)
        return pickle.dumps(nets), shared(np.tanh(y), under).tobytes(), str(en.audit(gelu))

    with ThreadPoolExecutor(4) as pool:
        seeds = range(by_tier(4, 6))
        assert list(pool.map(job, seeds)) == list(map(job, seeds))


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


LAYOUTS = {
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "reversed": lambda array: np.ascontiguousarray(array[::-1])[::-1],
    "fortran": np.asfortranarray,
    "read-only": read_only,
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "unaligned": lambda array: np.frombuffer(b" " + array.tobytes(), array.dtype, offset=1).reshape(
        array.shape
    ),
}


def calls(fmt):
    tanh = en.Activation("tanh", fmt)
    net = en.Network([(np.ones((32, 3)), np.ones(32))], tanh)
    return [
        *(fmt.round, fmt.to_bits, fmt.next_up, tanh, net),
        lambda x: fmt.fma(x, x, x),
        lambda x: en.output_bounds(net, x).least,
        lambda x: en.construct(x, x, tanh)(x),
        lambda x: en.Network([(x, x[:, 0])], tanh)(x),
        lambda x: en.reachable_sums(x[0], fmt, weights=x[1]),
        lambda x: en.audit(en.Activation.from_pairs(x[0], x[1], fmt), "tanh").max_ulps,
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_arrays_of_any_layout_give_the_same_results(dtype, layout):
    x = np.array([[1, -2, 0.5], [3, 0, 7]], dtype)
    for call in calls(en.Format(dtype)):
        np.testing.assert_array_equal(call(LAYOUTS[layout](x)), call(x), strict=True)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_empty_and_zero_dimensional_arrays(dtype):
    fmt, one = en.Format(dtype), np.array(1, dtype)
    tanh = en.Activation("tanh", fmt)
    net = en.construct(one, one, tanh)
    for x in (one, np.empty(0, dtype)):
        for call in (fmt.round, fmt.to_bits, fmt.next_up, tanh, net):
            assert call(x).shape == x.shape
    assert en.output_bounds(net, np.empty(0, dtype)).least.shape == (0,)
    with pytest.raises(ValueError, match="empty"):
        en.verify(net, np.empty(0, dtype), np.empty(0, dtype))
