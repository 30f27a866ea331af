"""The commands under kernels' arithmetic, and explaining the results that kernels give."""

import json

import numpy as np
import pytest

import exactnet as en
from exactnet._cli import main


@pytest.fixture
def sums(capsys):
    def run(terms, options):
        status = main(["sums", "--json", *options.split(), "--", *map(repr, terms)])
        return status, json.loads(capsys.readouterr().out)

    return run


def test_a_batch_of_one_is_explained_by_two_lanes(sums):
    terms = [1 / (k + 3) for k in range(90)]
    status, facts = sums(terms, "--format float64 --result 0x1.cd5def7264fdep+1")
    assert status == 0
    assert en.ordered_sum(terms, "float64", facts["order"]).hex() == "0x1.cd5def7264fdep+1"
    assert en.Order(facts["order"]).terms is None


@pytest.mark.parametrize(
    "order", ["lanes(8, pairwise)", "lanes(16, lanes(8, lanes(4, lanes(2))))", "blocks(1250)"]
)
def test_common_orders_are_found_at_any_length(order):
    terms = np.random.default_rng(5).normal(size=5000)
    terms = np.r_[terms[:-1], -terms[:-1].sum()]
    result = en.ordered_sum(terms, "float64", order)
    assert en.ordered_sum(terms, "float64", en.find_order(terms, "float64", result)) == result


def test_a_float32_accumulator_has_one_result_where_bfloat16_strays(sums):
    terms, under = (
        [1 + k % 32 / 32 for k in range(256)],
        en.Scope("any-order", accumulator="float32"),
    )
    bounds = en.estimate_sum_bounds(terms, "bfloat16", under=under)
    assert (bounds.least, bounds.greatest, bounds.nan_possible) == (380, 380, False)
    assert en.ordered_sum(terms, "bfloat16") == 414
    assert en.ordered_sum(terms, "bfloat16", under=under) == 380
    assert en.find_order(terms, "bfloat16", 414, under=under) is None
    status, facts = sums(
        terms, "--format bfloat16 --under any-order --accumulator float32 --result 414"
    )
    assert (status, facts["status"], facts["reachable"]) == (1, "unreachable", [380])


def test_split_k_narrows_each_block(sums):
    terms = [256, 0.75, 0.75, -256, -0.5, -0.25]
    assert (
        en.ordered_sum(terms, "bfloat16", under=en.Execution(accumulator="float32", narrow_every=3))
        == 2
    )
    status, facts = sums(terms, "--format bfloat16 --accumulator float32 --result 2")
    assert (status, facts["reachable"]) == (1, [0.75])
    assert facts["alternatives"][-1]["arithmetic"].endswith("narrowed every 3 terms")


def test_tf32_is_named_where_it_explains_a_result(sums):
    assert (
        en.ordered_sum([2049], "float32", weights=[1], under=en.Execution(operands="tf32")) == 2048
    )
    for result, is_named in [(2048, True), (2047, False)]:
        status, facts = sums([2049], f"--format float32 --weights 1 --result {result}")
        assert (status, "TF32" in str(facts["alternatives"])) == (1, is_named)


def test_the_commands_take_arithmetic(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("x,y\n1,0.5\n2,inf\n3,-7\n")
    build = "construct t.csv --format float16 --activation relu -o n.safetensors"
    for command, status, text in [
        (f"{build} --under any-order --accumulator float32", 0, "a float32 accumulator"),
        ("verify n.safetensors t.csv --under any-order --accumulator float32", 0, "proved"),
        ("verify n.safetensors t.csv --under pairwise --rounding toward-zero", 1, "65504"),
        ("eval n.safetensors t.csv --accumulator float32 --bounds", 0, "a float32 accumulator"),
        (f"{build} --under pairwise --rounding toward-zero", 3, "cannot produce the target"),
        ("verify n.safetensors t.csv --rounding up", 2, "--rounding applies to one execution"),
    ]:
        assert main(command.split()) == status, command
        assert text in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    "flags",
    [
        "--fma --bias-position first",
        "--flush-subnormals",
        "--rounding up",
        "--operands float8_e4m3fn",
        "--engine h100",
        "--accumulator float32 --bias-position after-narrowing",
    ],
)
@pytest.mark.parametrize("scope", ["", "any-order"])
def test_eval_prints_no_value_outside_its_bounds(flags, scope, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    layer = np.float16(rng.normal(size=(3, 2))), np.float16(rng.normal(size=3) * [1, 1, 1e-6])
    en.Network.from_steps([layer], "float16").save("net")
    np.save("x.npy", np.float16(rng.normal(size=(200, 2)) * 10.0 ** rng.integers(-6, 1, (200, 1))))
    assert main(f"eval net x.npy --json --bounds {scope} {flags}".split()) == 0
    facts = json.loads(capsys.readouterr().out)
    least, y, greatest = (np.array(facts[name]) for name in ("least", "y", "greatest"))
    assert ((least <= y) & (y <= greatest)).all()
