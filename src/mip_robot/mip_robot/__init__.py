"""The two-wheeled balancing robot, without ROS or torch."""

from typing import TYPE_CHECKING

from doi_core.exports import on_first_use

if TYPE_CHECKING:
    from mip_robot.control.balancer import Balancer
    from mip_robot.state import RobotState

__all__ = ["Balancer", "RobotState"]
__getattr__ = on_first_use(__name__, {"Balancer": "control.balancer", "RobotState": "state"})
