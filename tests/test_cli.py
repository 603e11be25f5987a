import json
import subprocess
import sys

import numpy as np
import pytest

import adsdl
from adsdl.cli import main
from tests.spectral.problems import mock, two_bumps

FERMION = ["--kernel", "fermion-time", "--beta"]
LATTICE = ["--kernel", "laplace", "--period", "64", "--range", "5", "59"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = mock()
    np.savetxt("G.dat", np.c_[data.x, data.values, data.errors])
    return tmp_path


OUTPUTS = ["--figure", "f.png", "--table", "t.csv", "--json", "r.json", "--save", "s.npz"]


def test_reconstruct_writes_every_output(folder, capsys):
    assert (
        main(["reconstruct", "G.dat", *FERMION, "10", "--omega", "-6", "6", "121", *OUTPUTS]) == 0
    )
    saved = adsdl.load("s.npz")
    assert capsys.readouterr().out.strip() == str(saved)
    np.testing.assert_allclose(np.loadtxt("t.csv", delimiter=",", skiprows=1)[:, 1], saved.rho)
    peaks = json.loads((folder / "r.json").read_text())["peaks"]
    np.testing.assert_allclose([peak["position"] for peak in peaks], [-1.2, 1.5], atol=0.05)
    assert (folder / "f.png").read_bytes().startswith(b"\x89PNG")


def test_an_example_comes_from_a_file(folder, capsys):
    omega = np.linspace(-5, 5, 201)
    np.savetxt("near.csv", np.c_[omega, two_bumps(1.03 * omega)], delimiter=",", header="omega,rho")
    assert main(["reconstruct", "G.dat", *FERMION, "10", "--example", "near.csv"]) == 0
    assert "% example 0" in capsys.readouterr().out


def test_geometry_from_a_name_and_from_a_file(folder):
    (folder / "a2.txt").write_text("1318.2 0.6\n1706 14\n")
    assert main(["geometry", "rho", "a2.txt", "--unit", "MeV", "--spin", "2", *OUTPUTS]) == 0
    named = adsdl.fit_geometry(adsdl.meson_tower("rho"), adsdl.meson_tower("a2"))
    assert json.loads((folder / "r.json").read_text())["chi2"] == pytest.approx(
        named.chi2, abs=0.05
    )
    assert adsdl.load("s.npz").chi2 < 7


def test_geometry_with_a_pion_and_from_a_polarization(folder, capsys):
    (folder / "pion.txt").write_text("0.1396 0.001\n")
    options = ["--field", "pseudoscalar", "--pion-decay-constant", "--model-error", "0.02"]
    assert main(["geometry", "rho", "pion.txt", *options, "--predict", "axial", *OUTPUTS]) == 0
    assert "Predicted levels of the axial field" in capsys.readouterr().out
    assert adsdl.load("s.npz").fitted[-2:] == pytest.approx([0.1396, 0.0921], rel=0.03)
    q2 = np.linspace(0.2, 4, 12)
    np.savetxt("Pi.dat", np.c_[q2, adsdl.soft_wall(0.4).polarization(q2), np.full(12, 1e-5)])
    assert main(["geometry", "--polarization", "Pi.dat", *OUTPUTS]) == 0
    assert str(levels := adsdl.load("s.npz").predict(count=3)) in capsys.readouterr().out
    assert levels.masses[0] == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["reconstruct", "missing.dat", *FERMION, "10"], "missing.dat"),
        (["reconstruct", "G.dat", *FERMION, "3"], "between 0 and 3"),
        (["reconstruct", "G.dat", *FERMION[:2]], "needs --beta"),
        (["reconstruct", "G.dat", "--kernel", "laplace", "--beta", "10"], "takes no --beta"),
        (["reconstruct", "G.dat", *FERMION, "10", "--fold"], "symmetric"),
        (["reconstruct", "G.dat", *FERMION, "10", "--table", "./G.dat"], "overwrite"),
        (["reconstruct", "G.dat", *FERMION, "10", "--json", "nowhere/r.json"], "folder"),
        (["reconstruct", "G.dat", *FERMION, "10", "--omega", "0", "1", "1e12"], "points"),
        (["geometry", "pomeron"], "pomeron"),
        (["geometry"], "--polarization"),
    ],
)
def test_errors_are_one_line(folder, capsys, arguments, message):
    assert main(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_help_shows_an_example_without_loading_numpy():
    code = """
import sys, adsdl.cli
try: adsdl.cli.main(["--help"])
finally: print("numpy" in sys.modules)
"""
    text = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout
    assert "adsdl geometry rho a2" in text and text.endswith("False\n")


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("two_peaks/D_noisy.txt", ["--kernel", "kallen-lehmann"]),
        ("two_peaks/D_exact.txt", ["--kernel", "KallenLehmann"]),
        ("etas/etas.data", [*LATTICE, "--bin", "3"]),
        ("jpsi/jpsi_samples.txt", [*LATTICE, "--fold"]),
        ("Ds/Ds_samples.txt", LATTICE),
        ("srvo3/srvo3_G_tau.dat", [*FERMION, "37.5"]),
        ("hubbard_u2/G_tau", [*FERMION, "2"]),
        ("hubbard_u2/Gomegain", ["--kernel", "fermion-matsubara"]),
        (
            "three_gaussians/Gtau.in",
            [*FERMION, "100", "--x-scale", "100", "--columns", "x,value", "--noise", "1e-3"],
        ),
    ],
)
def test_each_public_correlator_takes_one_command(real_data, capsys, path, options):
    assert main(["reconstruct", str(real_data / path), *options]) == 0
    assert ("Warning" in capsys.readouterr().out) == path.startswith("Ds")
