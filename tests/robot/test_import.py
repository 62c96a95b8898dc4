"""`doi import`, against our own URDF and against MuJoCo's reading of an awkward one."""

import math
from pathlib import Path

import mujoco
import numpy as np
import pytest
import xacro
import yaml

from doi_core.errors import InputError
from doi_train.cli import main
from mip_robot.description.file import load_robot
from mip_robot.description.urdf import robot_urdf

FOLDER = Path(__file__).parents[2] / "examples/robots"
TORQUE = robot_urdf(load_robot(FOLDER / "simplefoc.yaml"))


def inertial(mass, xyz="0 0 0", rpy="0 0 0"):
    moments = f'ixx="{mass * 4e-3}" iyy="{mass * 3e-3}" izz="{mass * 2e-3}" ixy="{mass * 2e-4}"'
    return (
        f'<inertial><origin xyz="{xyz}" rpy="{rpy}"/><mass value="{mass}"/>'
        f'<inertia {moments} ixz="0" iyz="0"/></inertial>'
    )


# Its axle lies along x, under legs with knees, and each tyre sits beside its hub on a fixed joint.
LEGS = f"""<robot name="legs" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:macro name="leg" params="side sign">
    <link name="${{side}}_shin">{inertial(0.3, "0.01 0 -0.05", "0.3 0.2 0.1")}</link>
    <joint name="${{side}}_knee" type="revolute">
      <parent link="torso"/><child link="${{side}}_shin"/><axis xyz="1 0 0"/>
      <origin xyz="${{sign * 0.1}} 0 -0.1" rpy="0.2 0 0"/>
      <limit lower="-1" upper="1" effort="9" velocity="9"/>
    </joint>
    <link name="${{side}}_hub">{inertial(0.05)}</link>
    <joint name="${{side}}_drive" type="continuous">
      <parent link="${{side}}_shin"/><child link="${{side}}_hub"/><axis xyz="0 0 ${{sign}}"/>
      <origin xyz="0 0 -0.1" rpy="0 {math.pi / 2} 0"/><limit effort="2" velocity="60"/>
    </joint>
    <link name="${{side}}_tyre">{inertial(0.1)}
      <collision><geometry><cylinder radius="$(arg radius)" length="0.02"/></geometry></collision>
    </link>
    <joint name="${{side}}_rim" type="fixed">
      <parent link="${{side}}_hub"/><child link="${{side}}_tyre"/>
      <origin xyz="0 0 ${{sign * 0.03}}"/>
    </joint>
  </xacro:macro>
</robot>"""
BIPED = f"""<robot name="biped" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="INCLUDE"/>
  <link name="torso">{inertial(2, "0 0.02 0.05", "0.1 0.5 1")}</link>
  <xacro:leg side="a" sign="1"/><xacro:leg side="b" sign="-1"/>
  <ros2_control><joint name="a_drive"><command_interface name="velocity"/></joint></ros2_control>
</robot>"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(text, *words, name="bot.urdf", encoding="utf-8", status=0):
        Path(name).write_text(text, encoding)
        assert main(["import", name, *words]) == status
        return "".join(capsys.readouterr())

    return run


def nominal_values(section):
    return {key: getattr(value, "value", value) for key, value in section}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_our_own_urdf_comes_back(run, encoding):
    assert "must" not in run(TORQUE, encoding=encoding)
    before, after = load_robot(FOLDER / "simplefoc.yaml"), load_robot("bot.yaml")
    assert nominal_values(after.body) == pytest.approx(nominal_values(before.body), rel=1e-4)
    assert nominal_values(after.wheels) == pytest.approx(nominal_values(before.wheels), rel=1e-4)
    assert (after.motors.command, after.motors.top_speed.value) == (before.motors.command, 60)


@pytest.mark.parametrize("include", ["legs.xacro", "$(find biped)/urdf/legs.xacro"])
def test_a_xacro_with_legs_is_lumped_as_mujoco_has_it(run, include):
    Path("pkg/urdf").mkdir(parents=True)
    Path("pkg/package.xml").write_text("<package><name>biped</name></package>")
    Path("pkg/urdf/legs.xacro").write_text(LEGS)
    said = run(BIPED.replace("INCLUDE", include), "radius:=0.06", name="pkg/urdf/b.urdf.xacro")
    assert "a_drive and b_drive" in said and "2 other joint(s) count as rigid" in said
    robot = load_robot("b.yaml")
    assert (robot.motors.kind, robot.motors.max_torque.value) == ("speed", 2)
    wheels = robot.wheels
    assert (wheels.radius.value, wheels.track.value, wheels.mass.value) == (0.06, 0.26, 0.15)
    assert wheels.inertia_spin.value == pytest.approx(0.15 * 2e-3)

    document = xacro.process_file("pkg/urdf/b.urdf.xacro", mappings={"radius": "0.06"})
    spec = mujoco.MjSpec.from_string(document.toxml())
    spec.compiler.fusestatic = False
    model = spec.compile()
    data = mujoco.MjData(model)
    for name in ("a_hub", "a_tyre", "b_hub", "b_tyre"):
        model.body(name).mass, model.body(name).inertia = 1e-9, 1e-12
    mujoco.mj_setConst(model, data)
    mujoco.mj_forward(model, data)
    torso = data.body("torso")
    parts = [data.body(name).cinert for name in ("torso", "a_shin", "b_shin")]
    yy, xx, zz, *_, mass = np.sum(parts, axis=0)  # about their common centre; its x is our y
    _, ahead, above = torso.subtree_com - data.body("a_hub").xpos
    body = nominal_values(robot.body)
    ours = [body[key] for key in ("mass", "com_height", "inertia_xx", "inertia_yy", "inertia_zz")]
    assert ours == pytest.approx([mass, math.hypot(ahead, above), xx, yy, zz], rel=1e-4)


def test_what_a_urdf_lacks_is_named_and_keeps_the_file_from_loading(run):
    said = run(robot_urdf(load_robot("mip")))
    assert "You must add:\n  motors.voltage" in said
    with pytest.raises(InputError, match="motors.stall_torque is empty"):
        load_robot("bot.yaml")
    data = yaml.safe_load(Path("bot.yaml").read_text("utf-8"))
    data["motors"] |= {"voltage": 12, "stall_torque": "1 Nm", "no_load_speed": "300 rpm"}
    Path("bot.yaml").write_text(yaml.safe_dump(data))
    assert load_robot("bot.yaml").body.inertia_yy.value == 0.0072


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('effort="0.06"', 'effort="1000"', "add:\n  motors.max_torque: the URDF's 1000 N*m is not"),
        ("<cylinder ", '<mesh filename="wheel.stl" ', "add:\n  wheels.radius"),
        ("inertial>", "unknown>", "add:\n  body.mass"),
        ('xyz="0 0 0.0445"', 'xyz="0 0 -0.02"', "not above the axle"),
        ('xyz="0 0 0.0445"', 'xyz="0.0445 0 0.0445"', "balances leaning 45.0°"),
        ('effort="0.06"', 'effort="0.01"', "too weak"),
    ],
)
def test_what_cannot_be_taken_over_is_named(run, old, new, message):
    assert old in TORQUE
    assert message in run(TORQUE.replace(old, new))


def test_of_four_wheels_the_user_chooses(run):
    wheels = TORQUE[TORQUE.index('<link name="left_wheel"') : TORQUE.index("</robot>")]
    rear = wheels.replace("_wheel", "_rear_wheel").replace('xyz="0 0.0863', 'xyz="-0.2 0.0863')
    text = TORQUE.replace("</robot>", rear.replace('xyz="0 -0.', 'xyz="-0.2 -0.') + "</robot>")
    assert "left_rear_wheel_joint right_rear_wheel_joint" in run(text, status=2)
    assert "no joint 'left'" in run(text, "--wheels", "left", "right", status=2)
    run(text, "--wheels", "left_wheel_joint", "right_wheel_joint")
    assert load_robot("bot.yaml").body.mass.value == pytest.approx(0.468 + 2 * 0.051)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("</robot>", "", "cannot be read as URDF or xacro"),
        ("robot", "mujoco", "begins with <mujoco>"),
        ('"0.468"', '"0,468"', "not a valid URDF"),
        ('"0.468"', '"nan"', "not finite"),
        ('"0.468"', '"$(arg mass)"', "NAME:=VALUE"),
        ('<child link="imu_link"', '<child link="imu"', "names the link 'imu'"),
        ("</robot>", '<link name="loose"/></robot>', "one tree"),
        ('"continuous"', '"fixed"', "No two wheels"),
        ('<axis xyz="0 1 0"', '<axis xyz="0 0 1"', "No two wheels"),
    ],
)
def test_a_bad_file_is_refused_and_nothing_written(run, old, new, message):
    assert message in run(TORQUE.replace(old, new), status=2)
    assert not Path("bot.yaml").exists()


def test_it_replaces_a_file_only_when_asked(run):
    Path("bot.yaml").write_text("mine")
    assert "--overwrite" in run(TORQUE, status=2)
    assert ".yaml file" in run(TORQUE, "--out", "bot.urdf", "--overwrite", status=2)
    assert (Path("bot.yaml").read_text(), Path("bot.urdf").read_text()) == ("mine", TORQUE)
    run(TORQUE, "--overwrite")
    assert load_robot("bot.yaml").motors.kind == "torque"
