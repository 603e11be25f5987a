import pickle

import numpy as np
import pytest

import adsdl
from adsdl.holography.data.mesons import FAMILIES, RHO_WIDTH


def test_a_slice_keeps_its_levels_and_columns():
    tower = adsdl.meson_tower("upsilon")
    part = tower[[0, 2]]
    assert part.levels.tolist() == [0, 2]
    assert part.name == "upsilon"
    for name in ("masses", "errors", "decay_constants", "decay_errors"):
        assert np.array_equal(getattr(part, name), getattr(tower, name)[[0, 2]])
    assert [len(tower[:2]), len(tower[-1]), len(list(tower))] == [2, 1, 6]


def test_input_is_copied_and_one_error_serves_all():
    masses = np.array([1, 2], dtype=np.float32)
    tower = adsdl.Tower(masses, 0.1, decay_constants=[0.2, np.nan], decay_errors=0.01)
    masses[0] = 5
    assert tower.masses.tolist() == [1, 2]
    assert tower.errors.tolist() == [0.1, 0.1]
    assert np.array_equal(tower.decay_errors, [0.01, np.nan], equal_nan=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"masses": [-1, 2]}, r"masses\[0\] is -1"),
        ({"masses": [2, 1]}, "must rise"),
        ({"masses": [1, np.nan]}, "finite"),
        ({"masses": []}, "0 entries"),
        ({"errors": [0.1]}, "one for each"),
        ({"errors": [0.1, 0]}, "above zero"),
        ({"errors": [0.1, np.nan]}, "every measured value"),
        ({"spin": 0}, "spin"),
        ({"spin": 1.5}, "spin"),
        ({"levels": [1, 1]}, "must rise"),
        ({"levels": [0, 0.5]}, "integers"),
        ({"decay_constants": [0.1, -0.1]}, "above zero"),
        ({"decay_constants": [0.1, 0.1], "spin": 2}, "spin 1"),
        ({"decay_errors": [0.1, 0.1]}, "without decay_constants"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        adsdl.Tower(**{"masses": [1, 2]} | arguments)


def test_a_tower_is_saved_and_pickled(tmp_path):
    tower = adsdl.meson_tower("rho")
    tower.save(tmp_path / "tower.npz")
    assert "0.77526(23)" in str(tower)
    assert (
        str(adsdl.load(tmp_path / "tower.npz"))
        == str(pickle.loads(pickle.dumps(tower)))
        == str(tower)
    )


def test_names_may_be_spelled_as_in_print():
    assert [adsdl.meson_tower(name).name for name in ("K*", "Υ", "a₂", "F_2")] == [
        "kstar",
        "upsilon",
        "a2",
        "f2",
    ]
    with pytest.raises(ValueError, match="choose from rho"):
        adsdl.meson_tower("pion")


def test_the_pions_couplings_and_the_glueballs():
    values, errors = np.transpose([*adsdl.pion_couplings().values()])
    assert values == pytest.approx([0.0921, 5.94], rel=1e-3) and (errors < 0.01 * values).all()
    glueball = adsdl.meson_tower("glueball")
    assert (glueball.masses[0], glueball.errors[0]) == pytest.approx((1.653, 0.026), abs=4e-3)
    assert glueball.covariance[0, 1] > 0.7 * glueball.errors.prod()


def test_decay_constants_are_the_usual_ones():
    found = [adsdl.meson_tower(name).decay_constants[0] for name in ("rho", "psi", "upsilon")]
    assert found == pytest.approx([0.221, 0.416, 0.715], abs=1e-3)


@pytest.mark.filterwarnings("ignore:Column-expression")  # from within pdg
@pytest.mark.parametrize("name", FAMILIES)
def test_the_table_is_that_of_the_particle_data_group(name):
    api = pytest.importorskip("pdg").connect()
    if str(api.edition) != "2026":
        pytest.skip("the table is from the 2026 edition")

    def listed(properties, value, error):
        """Whether an entry has this value and error, to our rounding."""
        return any(
            abs(entry.value - value) <= 0.2 * error
            and max(entry.error_positive, entry.error_negative) == pytest.approx(error, rel=0.15)
            for quantity in properties
            for entry in quantity.summary_values()
            if entry.value
        )

    assert listed(api.get_particle_by_name("rho(770)0").widths(), *RHO_WIDTH)
    for state in FAMILIES[name].states:
        particle = api.get_particle_by_name(
            state.name + ("" if "psi" in name or "ups" in name or "+" in state.name else "0")
        )
        assert listed(particle.masses(), state.mass, state.mass_error), state
        if state.width > 0:
            properties = particle.properties("%", in_summary_table=None)
            leptonic = [p for p in properties if p.description.endswith("--> e+ e-)")]
            assert listed(leptonic, state.width, state.width_error), state
