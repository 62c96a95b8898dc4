"""The thesis's ten-goal course (5.15, A.3): out to each goal and back, 220 s in all."""

from mip_robot.state import Pose

SECONDS_EACH = 10.0

TARGETS = (
    Pose(-0.014, -0.365, 0.505),
    Pose(0.800, 0.239, 2.691),
    Pose(-0.137, 0.358, -1.589),
    Pose(-0.858, -0.332, -0.880),
    Pose(0.232, -0.089, -0.461),
    Pose(-0.767, -0.243, -2.175),
    Pose(0.247, 0.427, -2.132),
    Pose(-0.594, 0.420, -0.437),
    Pose(-0.321, -0.096, 1.162),
    Pose(-0.587, -0.335, -0.426),
)

# The goal of each ten seconds. The last two are both the origin.
COURSE = (*(goal for target in TARGETS for goal in (Pose(), target)), Pose(), Pose())
