import os
import re
import runpy
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
ALL_PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    """Without the commands that install the package or run its tests."""
    blocks = BLOCK.findall(page.read_text("utf-8"))
    return [(kind, text) for kind, text in blocks if kind != "json" and "tests/" not in text]


def run_command(line):
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    done = subprocess.run(
        ["sh", "-c", line], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    expected = re.search(r"# exits with (\d)", line)
    assert done.returncode == (int(expected[1]) if expected else 0), (line, done.stderr)


@pytest.mark.parametrize("page", list(filter(examples, ALL_PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for kind, text in examples(page):
        assert kind in ("python", "sh")
        if kind == "python":
            exec(compile(text, page.name, "exec"), names)
        else:
            for line in text.splitlines():
                run_command(line)


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: page.name)
def test_links_and_the_tests_that_are_named_exist(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\((?!https)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / (target or page.name)
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
    tests = "".join(file.read_text("utf-8") for file in ROOT.glob("tests/test_*.py"))
    for name in re.findall(r"`(test_\w+)`", text):
        assert f"def {name}(" in tests


def test_the_picture_of_the_layouts_can_be_drawn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = runpy.run_path(str(ROOT / "docs/examples/layouts.py"))
    assert (tmp_path / "layouts.png").read_bytes().startswith(b"\x89PNG")
    # The captions under the layers are written out, so they must end where the networks do.
    for axes, stages in zip(script["both"], script["STAGES"].values(), strict=True):
        assert max(last for _, last in stages.values()) == max(axes.get_xticks())


def source_files(folder, names):
    paths = [ROOT / folder / name for name in re.findall(r"`(.*?)`", names)]
    assert all(path.exists() for path in paths), paths
    return [file for path in paths for file in (path.rglob("*.rs") if path.is_dir() else [path])]


def test_every_file_under_the_prover_is_listed_as_trusted_or_not():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    section = page.split('## What "proved" rests on')[1].split("\n## ")[0]
    rows = [line.split(" | ") for line in section.splitlines() if "`" in line and "|" in line]
    listed = []
    for row in rows:
        if len(row) == 2:
            listed += source_files("rust", row[1])
            continue
        files = source_files(row[1].strip("`"), row[2])
        lines = sum(len(file.read_text("utf-8").splitlines()) for file in files)
        assert int(re.sub(r"\D", "", row[3])) == pytest.approx(lines, rel=0.1), row
        listed += files
    crates = ("float", "reduction", "activation", "network", "verify")
    present = {file for crate in crates for file in ROOT.glob(f"rust/{crate}/src/**/*.rs")}
    only_declarations = {*ROOT.glob("rust/*/src/lib.rs"), ROOT / "rust/float/src/simd/mod.rs"}
    assert sorted(listed) == sorted(present - only_declarations)
