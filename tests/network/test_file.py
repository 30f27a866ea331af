import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import exactnet as en
from oracle import mpfr
from oracle.exact import E5M2
from support import (
    DATA,
    assert_same_bits,
    assert_same_values,
    random_targets,
    read_container,
    write_container,
)

FMT = en.Format("float8_e5m2")
X = FMT.values(-2, 2)[::9]
Y = random_targets(FMT, len(X))
NET = en.construct(X, Y, en.Activation("gelu", FMT))
PORTABLE = {
    "kind": "portable",
    "may_flush_subnormals": False,
    "accumulator": None,
    "bias_in_sum": False,
}


@pytest.fixture
def path(tmp_path):
    NET.save(tmp_path / "net.safetensors")
    return tmp_path / "net.safetensors"


def test_a_constructed_network_comes_back_whole(path):
    for net in (en.load(path), pickle.loads(pickle.dumps(NET))):
        assert en.verify(net, X, Y)
        assert_same_values(net(X), Y)
        assert repr(net) == repr(NET)
        net.save(path.with_name("again"))
        assert path.with_name("again").read_bytes() == path.read_bytes()


@pytest.mark.parametrize(
    "fmt",
    [
        "float4_e2m1fn",
        en.Format("float8_e4m3fn", overflow="saturate"),
        "e6m5",
        "bfloat16",
        "tf32",
        "float64",
    ],
    ids=str,
)
def test_every_kind_of_format(fmt, tmp_path):
    fmt = en.Format(fmt)
    weights = [[fmt.greatest, 0], [-fmt.least_positive, 1], [0, 0]]
    en.Network([(weights, [0, -0.0, 2])], en.Activation("tanh", fmt)).save(tmp_path / "n")
    net = en.load(tmp_path / "n")
    assert (net.format, net.activation.name, net([[0, 1]]).shape) == (fmt, "tanh", (1, 3))
    assert_same_bits(net.layers[0].to_dense(), weights)
    assert_same_bits(net.layers[0].bias, [0, -0.0, 2])


def test_a_band_travels_in_the_file(tmp_path):
    negate = en.Activation.from_table(np.arange(256) ^ 0x80, FMT)
    en.Network([([[1]], [0])] * 2, en.Activation.any_of(negate, NET.activation)).save(
        tmp_path / "n"
    )
    net = en.load(tmp_path / "n")
    assert [net([16], member=member).item() for member in (0, 1)] == [-16, 16]


def test_the_layout_is_as_documented(path):
    description, tensors = read_container(path)
    assert description == {
        "version": 3,
        "format": {
            "exponent_bits": 5,
            "fraction_bits": 2,
            "encoding": "ieee",
            "overflow": "infinity",
        },
        "activation": [{"kind": "correctly-rounded", "function": "gelu"}],
        "widths": list(NET.widths),
        "flat_output": True,
        "claim": {"scope": {"named": PORTABLE}, "pieces": False},
    }
    assert_same_bits(tensors["claim.inputs"].view(FMT.dtype), X)
    assert_same_bits(tensors["claim.targets"].view(FMT.dtype), Y)
    assert_same_values(tensors["activation.0"].view(FMT.dtype), mpfr.table("gelu", E5M2))
    assert_same_bits(tensors["layers.1.data"].view(FMT.dtype), NET.layers[1].data)
    write_container(path, description, tensors)
    assert en.verify(en.load(path), X, Y)


def test_every_truncation_and_flipped_bit_is_refused(path):
    whole = path.read_bytes()
    for index in range(len(whole)):
        flipped = whole[:index] + bytes([whole[index] ^ 1 << index % 8]) + whole[index + 1 :]
        for damaged in [flipped] + [whole[:index]] * (index % 16 == 0):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"cannot load .*net\.safetensors"):
                en.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d, t: d.update(version=99, novelty=1), "version 99.*upgrade"),
        (lambda d, t: d.update(proved=True), "unknown field `proved`"),
        (lambda d, t: d.update(widths=[]), "no place for"),
        (lambda d, t: d["widths"].pop(), "flat output|no place"),
        (lambda d, t: d["widths"].__setitem__(1, 2**40), "width of 1099511627776"),
        (lambda d, t: d.update(activation=[]), "at least one activation"),
        (lambda d, t: d["format"].update(exponent_bits=99), "exponent_bits is 99"),
        (lambda d, t: d["activation"][0].update(function="relu"), "not the correctly rounded relu"),
        (lambda d, t: t.pop("layers.2.bias"), 'no tensor "layers.2.bias"'),
        (lambda d, t: t.update({"layers.0.data": np.float32([1])}), "not a vector of U8"),
        (lambda d, t: t["layers.1.indices"].fill(10**6), "layer 1.*column 1000000"),
        (lambda d, t: t["layers.1.data"].fill(0x7E), "layer 1 is nan"),
        (lambda d, t: t.pop("claim.targets"), 'no tensor "claim.targets"'),
        (lambda d, t: t["claim.inputs"].fill(0), "claim is damaged.*two targets"),
        (lambda d, t: d["claim"].update(scope={"executions": []}), "has no execution"),
        (lambda d, t: d["claim"]["scope"]["named"].update(kind="all"), "unknown scope"),
        (lambda d, t: d.update(version=2), "do not belong to version 2"),
        (lambda d, t: d.update(input_limits=True), "must begin by clamping"),
    ],
)
def test_a_well_formed_file_with_wrong_contents_is_refused(path, change, message):
    description, tensors = read_container(path)
    change(description, tensors)
    write_container(path, description, tensors)
    with pytest.raises(ValueError, match=message):
        en.load(path)


def test_other_files(tmp_path):
    safetensors.numpy.save_file({"weight": np.ones(2)}, tmp_path / "other")
    with pytest.raises(ValueError, match="not a network"):
        en.load(tmp_path / "other")
    with pytest.raises(FileNotFoundError, match="missing"):
        en.load(tmp_path / "missing")
    with pytest.raises(FileNotFoundError, match="nowhere"):
        NET.save(tmp_path / "nowhere" / "net")
    with pytest.raises(IsADirectoryError):
        NET.save(tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_failed_save_leaves_the_old_file_and_nothing_else(path):
    before = path.read_bytes()
    script = (
        "import resource, sys, exactnet as en\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))\n"
        "en.Network([([[1]], [0])], en.Activation('relu', 'float16')).save(sys.argv[1])"
    )
    result = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert "File too large" in result.stderr
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and modes")
def test_saving_keeps_a_link_and_the_files_mode(path):
    link = path.with_name("link")
    link.symlink_to(path)
    path.chmod(0o640)
    en.Network([([[1]], [0])], NET.activation).save(link)
    assert link.is_symlink()
    assert (en.load(path).depth, path.stat().st_mode & 0o777) == (1, 0o640)


def test_a_file_of_version_1_opens_whole():
    """The file must never be written again."""
    net = en.load(DATA / "version-1.safetensors")
    x, y = [[-2, 1], [0, 0], [3, 0.5]], [[1, -np.inf], [0, 57344], [0.75, 2**-16]]
    assert en.verify(
        en.Network(net.layers, en.Activation.any_of(*net.activation.members[:2])), x, y
    )
    assert_same_values(net(x), y)
    rounded, table, sampled = net.activation.members
    assert (rounded.name, rounded(np.inf), table(-1), sampled(2)) == ("relu", 1, 0, 3)


def test_files_of_version_2_open_whole(tmp_path):
    """The files must never be written again."""
    stepped = en.load(DATA / "version-2-steps.safetensors")
    assert stepped([[[1, 2]], [[-1, 4]]]).tolist() == [[3, 6], [5, 7]]
    constructed = en.load(DATA / "version-2-constructed.safetensors")
    assert en.verify(constructed, [-1, 0.5, 2], [3, -4, 0.25])
    assert constructed.format.overflow == "nan"
    for name, net in {"steps": stepped, "constructed": constructed}.items():
        net.save(tmp_path / name)
        assert (tmp_path / name).read_bytes() == (
            DATA / f"version-2-{name}.safetensors"
        ).read_bytes()


def test_a_file_cannot_vouch_for_its_network(path):
    description, tensors = read_container(path)
    tensors[f"layers.{NET.depth - 1}.data"][0] ^= 0x80
    write_container(path, description, tensors)
    assert en.verify(en.load(path), X, Y).status == "refuted"
    assert en.verify(en.load(path)).status == "refuted"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_save_that_is_killed_halfway_leaves_the_old_file(path):
    before = path.read_bytes()
    script = (
        "import resource, signal, sys, exactnet as en\n"
        "net = en.Network([([[1]], [0])], en.Activation('relu', 'float16'))\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_DFL)\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))\n"
        "net.save(sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-B", "-c", script, path]).returncode < 0
    assert path.read_bytes() == before
