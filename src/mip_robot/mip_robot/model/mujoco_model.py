"""The balancing robot as a MuJoCo model: a body on two wheels that can slip."""

from collections.abc import Mapping

import mujoco

from doi_core.constants import GRAVITY

GRIP = 0.9  # the coefficient of friction of rubber on a hard floor

# The order of `qpos` and `qvel`. Hinges, unlike a free joint, give angles that do not wrap.
JOINTS = 8
X, Y, Z, YAW, ROLL, TILT, LEFT, RIGHT = range(JOINTS)

_WHEEL = """
      <body name="{name}" pos="0 {offset} 0">
        <joint name="{name}" axis="0 1 0"/>
        <inertial pos="0 0 0" mass="{wheel_mass}" diaginertia="1 1 1"/>
        <geom type="ellipsoid" size="{wheel_radius} {half_tyre} {wheel_radius}"/>
      </body>"""

# A speed drive is a clutch between each wheel and a flywheel that turns as the wheel should. The
# flywheels' joints follow the others. A clutch slips at the torque of its `frictionloss`.
_FLYWHEEL = """
    <body>
      <joint name="{name}_flywheel" axis="0 1 0"/>
      <inertial pos="0 0 0" mass="1" diaginertia="1e4 1e4 1e4"/>
    </body>"""
_CLUTCH = """
    <fixed frictionloss="1" solreffriction="{settling} 1" solimpfriction="0.9999 0.9999 0.001">
      <joint joint="{name}" coef="1"/>
      <joint joint="{name}_flywheel" coef="-1"/>
    </fixed>"""

_MODEL = """
<mujoco model="mip">
  <compiler angle="radian"/>
  <size memory="128K"/>
  <option timestep="{timestep}" gravity="0 0 -{gravity}" cone="elliptic" impratio="10"/>
  <default>
    <geom contype="0" friction="{grip} 0 0" solref="0.004 1" solimp="0.95 0.95 0.001"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" contype="1"/>{obstacles}
    <body name="body" pos="0 0 {wheel_radius}">
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="y" type="slide" axis="0 1 0"/>
      <joint name="z" type="slide" axis="0 0 1"/>
      <joint name="yaw" axis="0 0 1"/>
      <joint name="roll" axis="1 0 0" range="-1.2 1.2"/>
      <joint name="tilt" axis="0 1 0"/>
      <inertial pos="0 0 {com_height}" mass="{body_mass}" diaginertia="1 1 1"/>
      <geom type="box" pos="0 0 {half_height}" size="{half_depth} {half_width} {half_height}"/>
      <body name="payload" pos="0 0 {payload_height}">
        <inertial pos="0 0 0" mass="{payload_mass}" diaginertia="0 0 0"/>
      </body>{wheels}
    </body>{flywheels}
  </worldbody>
  <tendon>{clutches}
  </tendon>
</mujoco>
"""


def robot_model(
    p: Mapping[str, float], timestep: float, grip: float, obstacles: str, clutched: bool = False
) -> mujoco.MjModel:
    """`p` holds a robot's parameters by name. The box serves only to land on after a fall."""
    radius, track = p["wheel_radius"], p["track"]
    wheels = [
        _WHEEL.format(name=name, offset=side * track / 2, half_tyre=0.2 * radius, **p)
        for name, side in (("left", 1), ("right", -1))
    ]
    names = ("left", "right") if clutched else ()
    text = _MODEL.format(
        timestep=timestep,
        gravity=GRAVITY,
        grip=grip,
        obstacles=obstacles,
        half_height=p["payload_height"] / 2,
        half_width=0.4 * track,
        half_depth=0.5 * radius,
        payload_mass=p["payload"] * p["body_mass"],
        wheels="".join(wheels),
        flywheels="".join(_FLYWHEEL.format(name=name) for name in names),
        clutches="".join(_CLUTCH.format(name=name, settling=2 * timestep) for name in names),
        **p,
    )
    model = mujoco.MjModel.from_xml_string(text)

    # Inertias drawn one by one may break the triangle inequality, which only the compiler checks.
    model.body("body").inertia = [p["inertia_xx"], p["inertia_yy"], p["inertia_zz"]]
    spin, turn = p["wheel_inertia_spin"], p["wheel_inertia_turn"]
    model.body("left").inertia = model.body("right").inertia = [turn, spin, turn]
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model
