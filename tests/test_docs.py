"""Every Python block and adsdl command in the manual runs, and so does every example."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

import adsdl
from adsdl.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def name_of(path):
    return str(path.relative_to(ROOT))


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_page(page):
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(compile(block, str(page), "exec"), namespace)
        for command in re.findall(
            r"^adsdl ([^#\n]*)", block if language == "sh" else "", re.MULTILINE
        ):
            assert main(shlex.split(command)) == 0
    for target in re.findall(r"\]\((?!http)([^)#\s]+\.\w+)", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=name_of)
def test_example(script, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_path_that_a_page_names_exists(page):
    """A path may start at the root, in the package, or in a folder that the page names."""
    text = re.sub(r"https?://\S+|\]\([^)]*\)", " ", page.read_text(encoding="utf-8"))
    sources = re.findall(r"(?<![\w./*-])[\w/*-]+\.pyi?\b", text)
    folders = re.findall(r"(?<=`)\w[\w/]*/(?=`)", text)
    rooted = re.findall(r"(?<![\w./-])(?:adsdl|bench|docs|examples|tests)/[\w/*.-]*[\w*]", text)
    named = {*sources, *folders, *rooted}
    starts = [ROOT, ROOT / "adsdl"]
    starts += [
        path if path.is_dir() else path.parent
        for name in named
        for start in starts
        if (path := start / name).exists()
    ]
    patterns = {name: name.replace("_N_", "_[0-9]_") for name in named}
    assert [name for name in named if not any(any(s.glob(patterns[name])) for s in starts)] == []


def test_the_reference_lists_every_public_name():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in dir(adsdl) if f"`{name}" not in text] == []
