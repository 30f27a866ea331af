import os
import re
import runpy
import shlex
import subprocess
import sysconfig
import tomllib
from pathlib import Path

import pytest

from exactnet._cli import main
from support import by_tier

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
ALL_PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    """Without the commands that install the package or run its tests."""
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [(kind, text) for kind, text in blocks if kind != "json" and "tests/" not in text]


def needs_a_download(text):
    return "from_pretrained(" in text


def run_command(line):
    expected, words = re.search(r"# exits with (\d)", line), shlex.split(line, comments=True)
    # The usual tier spares a plain command a process of its own, and its imports.
    if by_tier(words[:1] == ["exactnet"] and not set(line) & set("|<>&;$"), False):
        status = main(words[1:])
    else:
        path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
        status = subprocess.run(["sh", "-c", line], env=os.environ | {"PATH": path}).returncode
    assert status == (int(expected[1]) if expected else 0), line


@pytest.mark.usefixtures("measured_once")
@pytest.mark.parametrize("page", list(filter(examples, ALL_PAGES)), ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, text in examples(page):
        assert kind in ("python", "sh")
        if needs_a_download(text):
            continue
        if kind == "python":
            exec(compile(text, page.name, "exec"), names)
        else:
            for line in text.splitlines():
                # The demo takes long, and cli/test_cli.py runs the same command.
                if line != "exactnet demo":
                    run_command(line)


@pytest.mark.slow
@pytest.mark.filterwarnings("default")
def test_examples_with_a_model_from_the_hub_run():
    pytest.importorskip("transformers", reason="it is in the dependency group bench")
    texts = [text for page in ALL_PAGES for _, text in examples(page) if needs_a_download(text)]
    assert texts
    for text in texts:
        exec(text, {})


@pytest.mark.parametrize("page", ALL_PAGES, ids=name_of)
def test_links_and_the_tests_that_are_named_exist(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\((?!https)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
    tests = "".join(file.read_text("utf-8") for file in ROOT.glob("tests/*/test_*.py"))
    for name in re.findall(r"`(test_\w+)`", text):
        assert f"def {name}(" in tests


def test_the_picture_of_the_layouts_can_be_drawn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = runpy.run_path(str(ROOT / "docs/examples/layouts.py"))
    assert (tmp_path / "layouts.png").read_bytes().startswith(b"\x89PNG")
    # The captions under the layers are written out, so they must end where the networks do.
    for axes, stages in zip(script["both"], script["STAGES"].values(), strict=True):
        assert max(last for _, last in stages.values()) == max(axes.get_xticks())


def dependencies(crate):
    manifest = tomllib.loads((ROOT / "rust" / crate / "Cargo.toml").read_text("utf-8"))
    ours = [name for name in manifest["dependencies"] if name.startswith("exactnet")]
    return {crate}.union(*(dependencies(name.removeprefix("exactnet-")) for name in ours))


def test_the_crates_that_a_proof_rests_on_are_listed():
    page = (ROOT / "docs/proofs/trust.md").read_text("utf-8")
    section = page.split("## The prover")[1].split("\n## ")[0]
    listed = dict(re.findall(r"^\| `rust/(\w+)` \| ([\d,]+) \|$", section, re.MULTILINE))
    assert set(listed) == dependencies("prove")
    for crate, lines in listed.items():
        files = ROOT.glob(f"rust/{crate}/src/**/*.rs")
        count = sum(len(file.read_text("utf-8").splitlines()) for file in files)
        assert int(lines.replace(",", "")) == pytest.approx(count, rel=0.1), crate


def test_the_checker_stands_alone_and_is_short():
    files = ROOT.glob("rust/check/src/*.rs")
    assert dependencies("check") == {"check"}
    assert sum(len(file.read_text("utf-8").splitlines()) for file in files) <= 1000
