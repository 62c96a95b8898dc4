import math

import pytest

from doi_core.errors import InputError
from doi_core.plants import load_plant
from mip_robot.control.controllers import load_controller
from mip_robot.description.file import EXAMPLE, load_robot
from mip_robot.description.quantities import Measure

LEAST = """\
body: {mass: 1.2, height: 0.2}
wheels: {radius: 45 mm, track: 0.18}
motors: {voltage: 12, stall_torque: 8 kg*cm, no_load_speed: 330 rpm}
"""


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "robot.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "robot.yaml"

    return write


@pytest.mark.parametrize(
    "written",
    ["0.07 ± 0.014", "70 mm ± 20%", "70mm +- 20 %", "70 +/- 14 mm", "7 CM ± 14mm", "7e-2±20%"]
    + [{"value": "70 mm", "low": 0.056, "high": "8.4 cm"}],
)
def test_ways_to_write_a_quantity(written):
    quantity = Measure("m", 0.001, 1)(written)
    assert (quantity.value, quantity.low, quantity.high) == pytest.approx((0.07, 0.056, 0.084))


@pytest.mark.parametrize(
    ("unit", "size", "spellings"),
    [  # The sizes are those of NIST SP 811, appendix B.
        ("N*m", 1, "N.m|Nm|NM|N-m|N m|N·m|newton metres"),
        ("N*m", 1e-3, "mNm|mN⋅m|N*mm|Nmm"),
        ("N*m", 9.80665e-2, "kg·cm|Kgf.cm|KGCM|kg/cm"),
        ("N*m", 9.80665e-3, "kg⋅mm|kgmm"),
        ("N*m", 9.80665e-5, "g.cm|gf-cm|gcm"),
        ("N*m", 0.1129848, "lb-in|in-lbs|lbf·in|inch pounds"),
        ("N*m", 1.355818, "ft-lb|lb ft"),
        ("N*m", 7.061552e-3, "oz-in|in.oz|ozf*in"),
        ("kg*m^2", 1, "Kg.m^2|kgm²|kg m2|kg m ^ 2|kg*m**2|N·m·s²"),
        ("kg*m^2", 1e-6, "kg*mm^2|kgmm2"),
        ("kg*m^2", 1e-7, "gcm²|g-cm2"),
        ("kg*m^2", 2.926397e-4, "lb-in²"),
        ("kg*m^2", 7.061552e-3, "oz-in-sec^2|oz·in·s²"),
        ("rad/s", 1, "rad/sec|rad s⁻¹|rad*s^-1|radians per second|rad / s"),
        ("rad/s", 0.1047198, "RPM|rpm.|r/min|rev/min|min⁻¹|1/min|r.p.m."),
        ("rad/s", 1.745329e-2, "°/s|deg/sec|dps"),
        ("m", 0.0254, 'in|inches|"|″'),
        ("kg", 0.4535924, "lb|lbs"),
        ("s", 1e-6, "µs|us"),
        ("V", 1, "v|VDC|V DC|volts"),
        ("m/s", 0.2777778, "km/h"),
    ],
)
def test_units_as_datasheets_spell_them(unit, size, spellings):
    for spelling in spellings.split("|"):
        assert Measure(unit, 0, 9).number(f"2 {spelling}") == pytest.approx(2 * size, rel=1e-6)


@pytest.mark.parametrize(
    ("unit", "spellings"),
    [
        ("N*m", "kg|N|kg*cm^2|Nm/A|mm|" + "m" * 5000),
        ("kg*m^2", "kgmm|kg*cm|kg/m^2|kg*m^3|kg*m^22"),
        ("rad/s", "rad|rads|Hz|s^-1|rpm/V|m/s|rad/s^2|rad/"),
        ("m", "ms|min|m2|nm"),
        ("m/s", "ms"),
    ],
    ids=lambda value: value[:8],
)
def test_a_unit_of_something_else_is_refused(unit, spellings):
    for spelling in spellings.split("|"):
        with pytest.raises(ValueError, match="has the unit"):
            Measure(unit, 0, 1e9).number(f"2 {spelling}")


def test_a_diameter_and_a_direct_drive(write):
    text = LEAST.replace("radius: 45 mm", "diameter: 90 ± 2 mm").replace("330 rpm", "7500 rpm")
    robot = load_robot(write(text))
    assert (robot.wheels.radius.value, robot.wheels.radius.high) == pytest.approx((0.045, 0.046))
    assert robot.motors.no_load_speed.value == pytest.approx(250 * math.pi)


def test_what_is_left_out_is_estimated(write):
    robot = load_robot(write(LEAST))
    assert robot.motors.stall_torque.value == pytest.approx(0.7845, rel=1e-3)
    assert robot.motors.no_load_speed.value == pytest.approx(11 * math.pi)
    assert robot.body.inertia_yy.value == pytest.approx(1.2 * (0.2**2 + 0.072**2) / 12)
    assert robot.body.mass.low < 1.2 < robot.body.mass.high


def test_leading_zeros_and_empty_sections(write):
    robot = load_robot(write(LEAST + "hardware:\nsensors: {encoder_counts: 01306}"))
    assert robot.sensors.encoder_counts == 1306


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(write, encoding):
    assert load_robot(
        write(EXAMPLE.read_text("utf-8").replace("\n", "\r\n"), encoding)
    ) == load_robot("mip")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mass", "mas", "body.mas is not a known key. Did you mean 'mass'"),
        ("1.2", "1200", "body.mass is 1200.*0.05 to 50 kg.*kg, g"),
        ("45 mm", "45", "wheels.radius is 45"),
        ("45 mm", "45 cm", "out of proportion"),
        ("45 mm", "45 mm, diameter: 90 mm", "wheels needs radius or diameter, and has both"),
        ("radius: 45 mm, ", "", "has neither"),
        ("1.2", "4*0.3", "write a number"),
        ("45 mm", "45 kg", "has the unit 'kg'; use m, cm"),
        ("330 rpm", "330", "no_load_speed has no unit"),
        ("1.2", "'1,2'", "with a point"),
        ("1.2", ".nan", "body.mass"),
        ("1.2", "1.2 ± 150%", "reaches zero"),
        ("height: 0.2", "height: 0.2, com_height: 0.5", "above the top"),
        ("height: 0.2", "height: 0.2, mass: 3", "repeats 'mass'"),
        (", track: 0.18", "", "wheels.track is missing"),
        ("body:", "version: 2\nbody:", "reads version 1"),
        ("body:", "a: &a [1]\nb: *a\nbody:", "alias"),
        ("body:", "#" * 70_000 + "\nbody:", "limit"),
        ("body:", "a: " + "[" * 5000 + "\nbody:", "nest"),
        (LEAST, "", "must hold"),
        ("8 kg*cm", "0.3 kg*cm", "too weak to balance"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named(write, old, new, message):
    with pytest.raises(InputError, match=message):
        load_plant(write(LEAST.replace(old, new, 1)))


def test_a_policy_that_does_not_fit_is_refused(write):
    assert load_controller(robot=str(write(EXAMPLE.read_text("utf-8")))).dt == 0.01
    with pytest.raises(
        InputError, match=r"wheel_radius is 0.045 m, and training had 0.07(.|\n)*doi train"
    ):
        load_controller("mip", str(write(LEAST)))
    with pytest.raises(InputError, match="delay is 0 to 0.04 s, and training had 0\n"):
        load_controller("mip-thesis", "mip")


@pytest.mark.parametrize(
    ("old", "new", "misfit"),
    [
        ("payload: 20%", "payload: 50%", "payload is 0 to 0.5"),
        ("battery_sag: 15%", "battery_sag: 50%", "battery_sag is 0 to 0.5"),
        ("70 mm ± 20%", "70 mm ± 40%", "com_height is 0.042 to 0.098 m"),
        ("push: 0.3 m/s", "push: 1.5 m/s", "push is 1.5 m/s"),
        ("height: 210 mm", "height: 600 mm", "payload_height is 0.37 m"),
    ],
)
def test_a_range_that_is_wider_than_the_trained_one_does_not_fit(write, old, new, misfit):
    with pytest.raises(InputError, match=misfit):
        load_controller(robot=write(EXAMPLE.read_text("utf-8").replace(old, new)))


def test_narrower_ranges_and_gentler_pushes_fit(write):
    text = EXAMPLE.read_text("utf-8").replace("70 mm ± 20%", "80 mm ± 4%")
    text = text.replace("push: 0.3", "push: 0.1").replace("payload: 20%", "payload: 5%")
    assert load_controller(robot=write(text)).dt == 0.01


@pytest.mark.parametrize("policy", ["", "mip", "mip-thesis"])
def test_both_shipped_policies_fit_the_ideal_robot(policy):
    assert load_controller(policy, "mip-thesis").reach == 1
