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


def test_the_reference_lists_every_public_name():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in dir(adsdl) if f"`{name}" not in text] == []
