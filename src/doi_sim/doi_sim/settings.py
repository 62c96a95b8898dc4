"""The simulator's parameters."""

from doi_ros.settings import Setting

PLANT_PREFIX = "plant."

SEED = Setting(
    "seed", -1, "Draw the robot's parameters from this seed. -1 is the nominal robot.", -1, 2**31
)
LOCKSTEP = Setting(
    "lockstep", False, "Step as soon as the controller has answered, and publish /clock."
)
PHYSICS = Setting("physics", "model", "What moves the robot.", choices=("model", "mujoco"))
START = (
    Setting("start_x", 0.0, "Where the simulated robot starts [m].", -1e4, 1e4, live=True),
    Setting("start_y", 0.0, "Where the simulated robot starts [m].", -1e4, 1e4, live=True),
    Setting("start_yaw", 0.0, "Its heading at the start [rad].", -7.0, 7.0, live=True),
    Setting("start_tilt", 0.0, "Its lean at the start [rad, forward].", -1.0, 1.0, live=True),
)
