// Follows gravity in the IMU's axes, so that the board sees a fall without the host's estimate.
#pragma once

#include <math.h>

#include "mpu6050.h"

namespace mip {

class FallDetector {
 public:
  // A complementary filter: g' = g x w + (a - g) / T.
  void update(const Mpu6050& imu, float dt) {
    float next[3];
    for (int i = 0; i < 3; ++i) {
      const int j = (i + 1) % 3, k = (i + 2) % 3;
      const float turn = gravity_[j] * imu.gyro(k) - gravity_[k] * imu.gyro(j);
      next[i] = gravity_[i] + dt * (turn * Mpu6050::kRadiansPerCount +
                                    (imu.accel(i) - gravity_[i]) / kTimeConstant);
    }
    for (int i = 0; i < 3; ++i) gravity_[i] = next[i];
  }

  // `up` is the robot's vertical in the IMU's axes, of any length.
  bool fallen(const int8_t (&up)[3]) const {
    float dot = 0, gravity_squared = 0, up_squared = 0;
    for (int i = 0; i < 3; ++i) {
      dot += gravity_[i] * up[i];
      gravity_squared += gravity_[i] * gravity_[i];
      up_squared += up[i] * up[i];
    }
    return dot <= kFallenCosine * sqrtf(gravity_squared * up_squared);
  }

 private:
  // The gyro's bias is unknown here. At its worst, 20 deg/s, it errs by 0.09 rad, so the
  // limit of 1.2 rad is passed before the 1.3 rad that count as a fall.
  static constexpr float kTimeConstant = 0.25f;
  static constexpr float kFallenCosine = 0.3624f;

  float gravity_[3] = {};
};

}  // namespace mip
