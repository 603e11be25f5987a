"""Imports point down the package's layers only."""

import re
from pathlib import Path

import pytest

import adsdl

ALLOWED = {
    "engine": {"engine"},
    "io": {"engine", "io"},
    "spectral": {"engine", "io", "spectral"},
    "holography": {"engine", "io", "holography"},
}


@pytest.mark.parametrize("folder", ALLOWED)
def test_imports_point_down(folder):
    for path in (Path(adsdl.__file__).parent / folder).rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        used = set(re.findall(r"^\s*(?:from|import) adsdl\.?(\w*)", text, re.MULTILINE))
        assert used <= ALLOWED[folder], path
