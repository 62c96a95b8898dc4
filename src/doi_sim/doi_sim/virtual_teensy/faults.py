"""What can be made to go wrong."""

from collections.abc import Iterable

from doi_core.errors import InputError

LOSS = 0.05

FAULTS = {
    "unplugged": "the cable is out; the board keeps its power",
    "reset": "the board is held in reset, and boots when this is taken away",
    "lossy": f"{LOSS:.0%} of the frames are lost, each way",
    "noisy": f"{LOSS:.0%} of the frames have a wrong byte, each way",
    "frozen_imu": "the IMU repeats its last sample",
    "missing_imu": "the IMU does not answer",
    "low_battery": "the battery is below hardware.battery_low",
    "empty_battery": "the battery is below hardware.battery_empty",
    "lifted": "the wheels are off the ground",
    "turned_imu": "the IMU is mounted a quarter turn to the left",
    "flipped_imu": "the IMU is mounted upside down",
    "swapped_motors": "the motors' plugs are exchanged",
    "swapped_encoders": "the encoders' plugs are exchanged",
    **{
        f"{kind}_{side}_{part}": f"the {side} {part} {effect}"
        for kind, effect in (("reversed", "is wired backwards"), ("dead", "is not connected"))
        for part in ("motor", "encoder")
        for side in ("left", "right")
    },
}


def checked(names: Iterable[str]) -> frozenset[str]:
    faults = frozenset(names)
    if unknown := sorted(faults - FAULTS.keys()):
        raise InputError(f"There is no fault '{unknown[0]}'. Choose from: {', '.join(FAULTS)}.")
    return faults
