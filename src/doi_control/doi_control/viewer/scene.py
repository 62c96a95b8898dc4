"""The floor, the robot, its goal and its trail in 3D, in the odometry frame."""

import math
from collections.abc import Sequence

import numpy as np
import viser
from transforms3d.euler import euler2quat

from doi_control.viewer.history import History
from mip_robot.description.file import Robot

BLUE, ORANGE, GREY, WHITE = (28, 126, 214), (247, 103, 7), (52, 58, 64), (241, 243, 245)
MAX_CLICK_DISTANCE = 10.0  # [m] from the robot. Near the horizon one pixel spans many metres.
_ABOVE_FLOOR = 0.003  # [m]
_ALONG_AXLE = euler2quat(math.pi / 2, 0, 0)


def floor_point(origin: Sequence[float], direction: Sequence[float]) -> tuple[float, float] | None:
    """Where a ray meets the floor, if it does."""
    if not origin[2] * direction[2] < 0:
        return None
    reach = -origin[2] / direction[2]
    return origin[0] + reach * direction[0], origin[1] + reach * direction[1]


class Scene:
    def __init__(self, scene: viser.SceneApi, robot: Robot) -> None:
        self._radius = robot.wheels.radius.value
        scene.add_grid(
            "/floor",
            infinite_grid=True,
            cell_size=0.25,
            cell_color=(205, 210, 215),
            section_color=(160, 166, 172),
            fade_distance=MAX_CLICK_DISTANCE,
            shadow_opacity=0.25,
        )
        self._robot = scene.add_frame("/robot", show_axes=False, visible=False)
        self._body = _add_body(scene, robot)
        self._wheels = [_add_wheel(scene, robot, side) for side in (1, -1)]
        self._goal = _add_goal(scene, robot.wheels.track.value)
        self._trail = scene.add_line_segments(
            "/trail", np.zeros((1, 2, 3)), BLUE, thickness=0.008, visible=False
        )

    def show_robot(self, history: History) -> None:
        _, x, y, yaw, tilt, *_ = history.states[-1]
        self._robot.position = (x, y, self._radius)
        self._robot.wxyz = euler2quat(0, 0, yaw)
        self._robot.visible = True
        self._body.wxyz = euler2quat(0, tilt, 0)
        for wheel, angle in zip(self._wheels, history.wheel_angles, strict=True):
            wheel.wxyz = euler2quat(0, angle, 0)

    def show_trail(self, history: History) -> None:
        points = np.array([(x, y, _ABOVE_FLOOR) for x, y in history.trail], np.float32)
        self._trail.visible = len(points) > 1
        if len(points) > 1:
            self._trail.points = np.stack([points[:-1], points[1:]], axis=1)

    def show_goal(self, x: float, y: float, yaw: float) -> None:
        self._goal.position = (x, y, _ABOVE_FLOOR)
        self._goal.wxyz = euler2quat(0, 0, yaw)
        self._goal.visible = True


def _add_body(scene: viser.SceneApi, robot: Robot) -> viser.FrameHandle:
    """A box that stands on the axle, with a light panel on its front."""
    depth, height = robot.body.depth.value, robot.body.height.value
    width = min(robot.body.width.value, robot.wheels.track.value - robot.wheels.width.value)
    body = scene.add_frame("/robot/body", show_axes=False)
    scene.add_box("/robot/body/box", BLUE, (depth, width, height), position=(0, 0, height / 2))
    panel = (0.004, 0.7 * width, 0.18 * height)
    scene.add_box("/robot/body/front", WHITE, panel, position=(depth / 2, 0, 0.8 * height))
    return body


def _add_wheel(scene: viser.SceneApi, robot: Robot, side: int) -> viser.FrameHandle:
    radius, width = robot.wheels.radius.value, robot.wheels.width.value
    name = f"/robot/{'left' if side > 0 else 'right'}_wheel"
    position = (0, side * robot.wheels.track.value / 2, 0)
    wheel = scene.add_frame(name, show_axes=False, position=position)
    scene.add_cylinder(f"{name}/tyre", radius, width, GREY, wxyz=_ALONG_AXLE)
    scene.add_box(f"{name}/spoke", WHITE, (1.6 * radius, 1.1 * width, 0.2 * radius))
    return wheel


def _add_goal(scene: viser.SceneApi, size: float) -> viser.MeshHandle:
    """A flat arrowhead whose notch is the goal's position."""
    corners = size * np.array([(0.9, 0, 0), (-0.35, 0.4, 0), (0, 0, 0), (-0.35, -0.4, 0)])
    faces = np.array([(0, 1, 2), (0, 2, 3)])
    return scene.add_mesh_simple(
        "/goal", corners, faces, color=ORANGE, side="double", cast_shadow=False, visible=False
    )
