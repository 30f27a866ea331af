import itertools
import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactnet as en
from oracle import dense
from oracle.exact import FLOAT16
from oracle.trees import by_paper, every_sum, every_tree
from support import assert_same_bits, assert_same_values, hard_terms, trees


@pytest.mark.parametrize(
    ("steps", "nested"),
    [
        ((1,), 0),
        ((1, 2), (0, 1)),
        (((1, 2), (1, 2)), ((0, 1), 2)),
        (((1, 3), (1, 2)), ((0, 2), 1)),
        (((2, 3), (1, 2)), ((1, 2), 0)),
        (((1, 2), (1, 2), (1, 2)), (((0, 1), 2), 3)),
        (((1, 2), (2, 3), (1, 2)), ((0, 1), (2, 3))),
    ],
)
def test_the_papers_examples(steps, nested):
    assert en.Order.from_paper(steps) == en.Order(nested)


@given(hard_terms(FLOAT16, 12), st.data())
def test_the_papers_notation_gives_its_sums(terms, data):
    pairs = [list(itertools.combinations(range(1, n + 1), 2)) for n in range(len(terms), 1, -1)]
    steps = [data.draw(st.sampled_from(choices)) for choices in pairs]
    order = en.Order.from_paper(steps)
    assert_same_bits(en.ordered_sum(terms, "float16", order), by_paper(FLOAT16, terms, steps))
    assert en.Order.from_paper(order.to_paper()) == order


@pytest.mark.parametrize("start", [[1], [(1,)], [()], []])
def test_a_list_has_an_order_for_each_number_of_terms(start):
    rng = np.random.default_rng(0)
    listed = {
        n: [sorted(rng.choice(left, 2, replace=False) + 1) for left in range(n, 1, -1)]
        for n in range(3, 10)
    }
    order = en.Order.from_paper([*start, (1, 2), *listed.values()])
    assert pickle.loads(pickle.dumps(order)) == order
    assert order.tree(1).nested() == 0
    for n, steps in listed.items():
        points = np.ldexp(rng.normal(size=(20, n)), rng.integers(0, 9, (20, n))).astype("float16")
        expected = [by_paper(FLOAT16, terms, steps) for terms in points.tolist()]
        assert_same_bits([en.ordered_sum(terms, "float16", order) for terms in points], expected)
        net = en.Network([(np.ones((1, n)), [0]), ([[1]], [0])], en.Activation("x", "float16"))
        assert_same_values(net(points, under=en.Execution(order)).ravel(), expected)
    with pytest.raises(en.InputError, match="up to 9 terms, not 10"):
        order.tree(10)


def test_a_list_of_orders_is_checked():
    assert en.Order.from_paper([1, (1, 2)]).tree(2) == en.Order((0, 1))
    with pytest.raises(en.InputError, match=r"entry 2 of the list adds 3 term.*must add 2"):
        en.Order.from_paper([1, [(1, 2), (1, 2)]])
    with pytest.raises(en.InputError, match=r"in entry 2 of the list, step 2 is \(1, 3\)"):
        en.Order.from_paper([(1, 2), [(1, 2), (1, 3)]])


@pytest.mark.parametrize(
    ("family", "nested"),
    [
        ("left-to-right", ((((0, 1), 2), 3), 4)),
        ("right-to-left", (0, (1, (2, (3, 4))))),
        ("pairwise", (((0, 1), (2, 3)), 4)),
        (en.Order.lanes(2), (((0, 2), 4), (1, 3))),
        (en.Order.lanes(4, "pairwise"), (((0, 4), 1), (2, 3))),
        (en.Order.blocks(3), (((0, 1), 2), (3, 4))),
        ("blocks(2, right-to-left)", ((0, 1), ((2, 3), 4))),
        (lambda n: ((4, 0), (n - 2, (1, 2))), ((0, 4), ((1, 2), 3))),
    ],
)
def test_families(family, nested):
    assert en.Order(family).tree(5) == en.Order(nested)


@pytest.mark.parametrize("n", [1, 7, 8, 9, 100, 128, 129, 1000, 4099, 8192, 8193, 20_000, 70_001])
def test_the_numpy_order_is_numpys(n):
    for terms in np.random.default_rng(n).normal(size=(20, n)).astype(np.float32):
        assert en.ordered_sum(terms, "float32", "numpy") == np.sum(terms)


def test_numpy_before_2_3_adds_up_buffers():
    assert en.Order("numpy-2.2").tree(8192) == en.Order("numpy-2.3").tree(8192)
    assert en.Order("numpy-2.2").tree(20_000) != en.Order("numpy-2.3").tree(20_000)
    for terms in np.random.default_rng(0).normal(size=(20, 20_000)).astype(np.float32):
        first, second, rest = map(np.sum, np.split(terms, [8192, 16384]))
        assert en.ordered_sum(terms, "float32", "numpy-2.2") == first + second + rest


@pytest.mark.parametrize("form", ["{}", "blocks(2, {})"])
@pytest.mark.parametrize(("writer", "reader"), list(itertools.product(["2.2", "2.3"], repeat=2)))
def test_a_pickled_numpy_order_keeps_its_tree_under_any_numpy(writer, reader, form, monkeypatch):
    monkeypatch.setattr("exactnet._arithmetic.order._HAS_OLD_NUMPY", writer == "2.2")
    order, versioned = en.Order(form.format("numpy")), form.format(f"numpy-{writer}")
    assert order == en.Order(versioned) == form.format("numpy")
    tree, saved = order.tree(20_000), pickle.dumps(order)
    monkeypatch.setattr("exactnet._arithmetic.order._HAS_OLD_NUMPY", reader == "2.2")
    loaded = pickle.loads(saved)
    assert loaded.tree(20_000) == en.Order(str(loaded)).tree(20_000) == tree
    assert str(en.Order(versioned)) == versioned
    assert (loaded == en.Order(form.format("numpy"))) == (writer == reader)


@pytest.mark.parametrize("family", ["left-to-right", "numpy", "random(1)"])
@pytest.mark.parametrize("n", [17, 64, 4096, 100_000])
def test_a_long_order_has_a_short_repr_and_a_text_that_parses(family, n):
    order = en.Order(family).tree(n)
    assert len(repr(order)) < len(repr(en.Execution(order))) < 600
    assert en.Order(str(order)) == order


def test_random_orders_follow_their_seed():
    assert en.Order.random(1).tree(30) == en.Order("random(1)").tree(30)
    assert len({en.Order.random(seed).tree(4) for seed in range(300)}) == 15


@given(st.integers(1, 12).flatmap(trees))
def test_a_tree_reads_back_from_each_of_its_forms(nested):
    order = en.Order(nested)
    assert order.nested() == nested
    forms = en.Order(str(order)), eval(repr(order), vars(en)), pickle.loads(pickle.dumps(order))
    assert {order, *forms} == {order}


def test_printing_and_drawing():
    order = en.Order(((0, 2), (1, 3)))
    assert order != en.Order("pairwise").tree(4)
    assert str(order) == "((0+2)+(1+3))"
    assert order.draw() == "+\n├─+\n│ ├─0\n│ └─2\n└─+\n  ├─1\n  └─3"
    assert repr(en.Order.lanes(4, "pairwise")) == "Order('lanes(4, pairwise)')"


def test_a_million_terms():
    n = 10**6
    order = en.Order("right-to-left").tree(n)
    assert en.Order(order.nested()) == pickle.loads(pickle.dumps(order)) == order
    assert repr(order) == "<Order: right-to-left of 1,000,000 terms>"
    assert en.ordered_sum(np.ones(n), "float16", order) == 2048
    assert en.ordered_sum(np.ones(n), "float32", en.Order.from_paper([(1, 2)] * (n - 1))) == n


@pytest.mark.parametrize("n", range(1, 7))
def test_enumerations_hold_each_order_once(n):
    all_trees, all_orders = en.AllTrees(n), en.AllOrders(n)
    assert Counter(all_trees) == Counter(map(en.Order, every_tree(tuple(range(n)))))
    pairs = [itertools.combinations(range(1, left + 1), 2) for left in range(n, 1, -1)]
    assert list(all_orders) == list(itertools.product(*pairs))
    for orders in (all_trees, all_orders):
        assert [orders.rank(order) for order in orders] == list(range(len(orders)))


@pytest.mark.parametrize("n", [20, 300])
def test_counts_and_ranks_past_64_bits(n):
    assert en.AllTrees(n).count == math.prod(range(1, 2 * n - 2, 2))
    assert en.AllOrders(n).count == math.factorial(n) * math.factorial(n - 1) // 2 ** (n - 1)
    for orders in (en.AllTrees(n), en.AllOrders(n)):
        assert orders.rank(orders[orders.count * 5 // 7]) == orders.count * 5 // 7


@given(hard_terms(FLOAT16, 5))
def test_tallies_match_running_every_order(terms):
    n = len(terms)
    by_order = [by_paper(FLOAT16, terms, steps) for steps in en.AllOrders(n)]
    for orders, results in (en.AllTrees(n), every_sum(FLOAT16, terms)), (en.AllOrders(n), by_order):
        values, counts = np.unique(results, return_counts=True)
        tally = orders.tally(terms, "float16")
        assert_same_values(list(tally), values)
        assert list(tally.values()) == counts.tolist()


@given(st.data())
def test_a_sparse_layer_follows_a_given_tree_as_its_dense_form_does(data):
    n = data.draw(st.integers(2, 24))
    nested, rng = data.draw(trees(n)), np.random.default_rng(data.draw(st.integers(0, 999)))
    weights = np.float16(rng.normal(size=(6, n)) * (rng.random((6, n)) < 0.4)).tolist()
    x, bias = (np.float16(rng.normal(size=size)).tolist() for size in (n, 6))
    fma, position = data.draw(st.tuples(st.booleans(), st.sampled_from(["first", "last"])))
    net = en.Network([(weights, bias)], en.Activation("relu", "float16"))
    got = net([x], under=en.Execution(nested, fma, bias_position=position))
    layers = [(weights, bias)]
    assert_same_bits(
        got[0], dense.run(FLOAT16, layers, None, x, nested, fma=fma, bias_position=position)
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: en.Order.from_paper([(1, 2), (1, 3)]), r"step 2 is \(1, 3\)"),
        (lambda: en.Order.from_paper([(2, 1), (1, 2)]), r"step 1 is \(2, 1\)"),
        (lambda: en.Order.from_paper([(1, 2), (1, 2, 3)]), "step 2 .* a pair"),
        (lambda: en.Order(((0, 1), 1)), "term 1 twice"),
        (lambda: en.Order(((1, 2), 3)), "term 3, but its 3 terms are 0 to 2"),
        (lambda: en.Order((0, 1, 2)), "needs a pair"),
        (lambda: en.Order((0, 1.0)), "not 1.0"),
        (lambda: en.Order("((0+1)+2"), "1 bracket"),
        (lambda: en.Order("(0+1+2)"), "character 5"),
        (lambda: en.Order.lanes(0), "count is 0"),
        (lambda: en.Order("pairwise").draw(), r"\.tree\(n\)"),
        (lambda: en.Order("pairwise").tree(10**4).draw(), "too large to draw"),
        (lambda: en.ordered_sum([1, 2], "float16", ((0, 1), 2)), "3 terms, but the sum has 2"),
        (lambda: en.ordered_sum([1, 2, 3], "float16", lambda n: (0, 1)), "wrong for n = 3"),
        (lambda: en.AllTrees(4)[15], "outside AllTrees"),
        (lambda: en.AllTrees(10**6), "Order.random"),
        (lambda: en.AllTrees(11).tally(range(11), "float16"), "reachable_sums"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(en.ExactnetError, match=message):
        call()
