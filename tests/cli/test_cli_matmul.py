"""The command that checks a matrix product."""

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

import exactnet as en
from exactnet._cli import main
from matmul.test_matmul import WIDE, operands
from matmul.test_scales import packed
from support import tensor


@pytest.mark.parametrize("saved", [lambda x: x, lambda x: x.astype(np.float32), np.asfortranarray])
def test_the_command_reads_bfloat16_as_people_save_it(command, saved):
    a, b = operands("bfloat16", (8, 64, 8))
    c = en.matmul(a, b, WIDE)
    line = "matmul a.npy b.npy c.npy --format bfloat16 --result-format bfloat16"
    assert command(line, a=saved(a), b=saved(b), c=saved(c))[0] == 0
    assert command(line, c=c.astype(np.float32))[0] == 0
    assert command(line.removesuffix("--result-format bfloat16"), c=c)[0] == 0
    c[3, 5] += 1
    status, facts = command(line, c=saved(c))
    assert (status, facts["input"], facts["result_format"]) == (1, [3, 5], "bfloat16")


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_the_command_refutes_a_float32_result_that_passed_through_16_bits(command, name, capsys):
    a, b = operands(name, (9, 256, 16))
    line = f"matmul a.npy b.npy c.npy --format {name}"
    assert command(line, a=a, b=b, c=en.matmul(a, b, WIDE, result="float32"))[0] == 0
    status, facts = command(line, c=en.matmul(a, b, WIDE).astype(np.float32))
    assert (status, facts["result_format"]) == (1, "float32")
    assert f"sums narrowed to {name}" in facts["reason"]
    main(line.split())
    assert f"--result-format {name}" in " ".join(capsys.readouterr().out.split())


def test_the_command_refuses_too_many_results_before_it_reads_them(command):
    column = np.ones((2**15, 1), np.float16)
    status, facts = command("matmul a.npy b.npy absent.npy", a=column, b=column.T)
    assert status == 2
    assert "the product has 1,073,741,824 numbers" in facts["error"]


def test_the_command_takes_keys_bit_patterns_a_bias_and_a_scope(command):
    a, b = operands("float16", (8, 64, 8))
    c = en.matmul(a, b, en.Execution(engine="v100"), b[0], result="float32")
    safetensors.numpy.save_file({"a": a, "b": b, "c": c, "bias": b[0]}, "all.safetensors")
    line = (
        "matmul all.safetensors:a all.safetensors:b all.safetensors:c --bias all.safetensors:bias"
    )
    assert [command(f"{line} {flags}")[0] for flags in ("", "--engine v100", "--engine h100")] == [
        0,
        0,
        1,
    ]
    assert command(f"{line} --under any-order --accumulator float32")[0] == 3
    bits = {"a": a.view("u2"), "b": b.view("i2"), "c": en.matmul(a, b, WIDE).view("u2")}
    assert command("matmul a.npy b.npy c.npy --format float16 --bits", **bits)[0] == 0
    for line, message in [
        ("matmul a.npy b.npy c.npy", "uint16"),
        ("matmul all.safetensors b.npy c.npy", "choose one as in"),
        ("matmul all.safetensors:d b.npy c.npy", "has the arrays"),
        (f"matmul {__file__} b.npy c.npy", "is not a .npy"),
        ("matmul absent.npy b.npy c.npy", "No such file"),
    ]:
        status, facts = command(line)
        assert status == 2
        assert message in facts["error"]


def test_the_command_fails_by_the_excess_and_takes_a_limit_splits_and_transposes(command):
    a, b = operands("float16", (4, 4096, 3))
    c = en.matmul(a, b, en.Execution(accumulator="float32", narrow_every=1024))
    line = "matmul a.npy b.npy c.npy --transpose-a --transpose-b"
    status, facts = command(line, a=a.T, b=b.T, c=c)
    assert (status, facts["status"], facts["excess"] > 4) == (1, "unknown", True)
    assert [command(f"{line} {flag}")[0] for flag in ("--max-excess inf", "--splits 4")] == [3, 0]


def test_the_command_takes_a_quantised_layer_as_a_checkpoint_holds_it(command):
    rng = np.random.default_rng(0)
    x, w = (en.quantize(rng.normal(size=(n, 64)), "nvfp4", tensor_scale=0.25) for n in (3, 5))
    c = np.float32(x.dequantize() @ w.dequantize().T)
    tensors = {"x": packed(x.elements), "w": packed(w.elements).view(torch.uint8)}
    safetensors.torch.save_file(tensors | {"of_x": tensor(x.scales)}, "f")
    line = (
        "matmul f:x f:w c.npy --packed --transpose-b --scale-a f:of_x --scale-a all.npy "
        "--scale-b of_w.npy --scale-b all.npy"
    )
    status, facts = command(line, c=c, of_w=w.scales, all=np.float32([0.25]))
    assert (status, "--scale-format" in facts["error"]) == (2, True)
    line += " --scale-format float8_e4m3fn"
    assert command(line)[0] == 0
    status, facts = command(line, c=4 * c)
    assert (status, "a constant factor of 4." in facts["reason"]) == (1, True)
