import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib import pyplot

import adsdl
from adsdl.io.figures import save_figure
from tests.spectral.problems import FERMION, grid_for, mock


@pytest.fixture(scope="module")
def spectrum():
    return adsdl.reconstruct(mock(), lambda x, w: FERMION(x, w), grid_for(FERMION), "maxent")


@settings(
    max_examples=30,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    values=arrays(st.sampled_from([float, complex]), 4, elements=st.integers(-9, 9)),
    errors=st.none() | st.floats(1e-300, 1e300),
    label=st.text(),
)
def test_any_correlator_comes_back_whole(tmp_path, values, errors, label):
    adsdl.Correlator(range(4), values, errors, label=label).save(tmp_path / "c.npz")
    loaded = adsdl.load(tmp_path / "c.npz")
    np.testing.assert_array_equal(loaded.values, values, strict=True)
    np.testing.assert_array_equal(loaded.errors, errors and np.full(4, errors))
    assert loaded.label == label


def test_a_loaded_spectrum_does_all_but_refit(tmp_path, spectrum):
    spectrum.save(tmp_path / "no suffix")
    loaded = adsdl.load(tmp_path / "no suffix")
    assert str(loaded) == str(spectrum)
    assert loaded.integral(np.abs) == spectrum.integral(np.abs)
    np.testing.assert_array_equal(loaded.smeared(0.5).band(0.9), spectrum.smeared(0.5).band(0.9))
    np.testing.assert_array_equal(
        loaded.kernel.values, FERMION(loaded.data.x[:, None], loaded.omega)
    )
    pyplot.close(loaded.plot().figure)
    with pytest.raises(ValueError, match="pass its function again"):
        adsdl.reconstruct(loaded.data, loaded.kernel, loaded.omega)


def test_a_failed_save_keeps_the_old_file(tmp_path, spectrum, monkeypatch):
    def full_disk(file, **_):
        file.write(b"half")
        raise OSError("disk full")

    spectrum.save(tmp_path / "s.npz")
    monkeypatch.setattr(np, "savez", full_disk)
    with pytest.raises(OSError, match="disk full"):
        replace(spectrum, seed=9).save(tmp_path / "s.npz")
    assert adsdl.load(tmp_path / "s.npz").seed == 0
    assert [path.name for path in tmp_path.iterdir()] == ["s.npz"]


def test_foreign_damaged_and_newer_files_are_refused(tmp_path, spectrum):
    path = tmp_path / "s.npz"
    spectrum.save(path)
    for write, message in [
        (lambda: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
        (lambda: path.write_text("1 2 3"), "damaged"),
        (lambda: np.savez(path, a=[1]), "not saved by adsdl"),
        (lambda: np.savez(path, adsdl=np.array([print], dtype=object)), "damaged"),
        (lambda: np.savez(path, adsdl=json.dumps({"version": 99})), "upgrade adsdl"),
    ]:
        write()
        with pytest.raises(ValueError, match=message):
            adsdl.load(path)


def test_labels_stay_text_in_figures(tmp_path, spectrum):
    label = r"_run $\oops{$ 5%"
    ax = replace(spectrum, data=replace(spectrum.data, label=label)).plot(unit=label, label=label)
    assert len(ax.get_legend().get_texts()) == 1
    save_figure(ax, tmp_path / "figure.svg")
    assert (tmp_path / "figure.svg").stat().st_size > 0
