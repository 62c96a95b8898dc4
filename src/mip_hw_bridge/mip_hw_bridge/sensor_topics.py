"""imu/data and battery_state."""

import math
from typing import Any

from builtin_interfaces.msg import Time
from sensor_msgs.msg import BatteryState, Imu

from doi_ros.poses import orient
from mip_hw_bridge.driver import Reading

_READINGS_PER_BATTERY_STATE = 50


class SensorTopics:
    def __init__(self, node: Any, imu_frame: str) -> None:
        self._imu = Imu()
        self._imu.header.frame_id = imu_frame
        self._imu.orientation_covariance[::4] = (1e-3, 3e-4, 1e-2)
        self._imu.angular_velocity_covariance[::4] = 1e-4
        self._imu.linear_acceleration_covariance[::4] = 1e-1
        unmeasured = ("temperature", "current", "charge", "capacity", "design_capacity")
        self._battery = BatteryState(percentage=math.nan, **dict.fromkeys(unmeasured, math.nan))
        self._imu_out = node.create_publisher(Imu, "imu/data", 10)
        self._battery_out = node.create_publisher(BatteryState, "battery_state", 10)
        self._count = 0

    def publish(self, stamp: Time, reading: Reading) -> None:
        if self._imu_out.get_subscription_count():
            self._publish_imu(stamp, reading)
        if reading.battery is not None and self._count % _READINGS_PER_BATTERY_STATE == 0:
            self._battery.header.stamp = stamp
            self._battery.voltage = reading.battery
            self._battery.present = reading.battery > 1.0
            self._battery_out.publish(self._battery)
        self._count += 1

    def _publish_imu(self, stamp: Time, reading: Reading) -> None:
        imu = self._imu
        imu.header.stamp = stamp
        orient(imu.orientation, reading.state.yaw, reading.state.tilt)
        spin, force = imu.angular_velocity, imu.linear_acceleration
        spin.x, spin.y, spin.z = reading.gyro
        if reading.accel is None:
            imu.linear_acceleration_covariance[0] = -1.0  # the message's mark for "not measured"
        else:
            force.x, force.y, force.z = reading.accel
        self._imu_out.publish(imu)
