// The IMU: set-up, reading, and noticing that it has stopped.
#pragma once

#include "board.h"

namespace mip {

class Mpu6050 {
 public:
  static constexpr float kRadiansPerCount = 3.14159265f / 180 / 32.8f;

  explicit Mpu6050(Board& board) : board_(board) {}

  // Takes a sample or, while the chip gives none, tries now and then to set it up again.
  void update();

  // False after 30 ms of failed or identical samples. Noise alone changes a working chip's.
  bool healthy() const { return healthy_; }
  int16_t accel(int axis) const { return word(axis); }
  int16_t gyro(int axis) const { return word(4 + axis); }

 private:
  bool configure();
  int16_t word(int index) const {
    return static_cast<int16_t>(sample_[2 * index] << 8 | sample_[2 * index + 1]);
  }

  Board& board_;
  uint8_t address_ = 0x68;
  uint8_t sample_[14] = {};
  uint32_t changed_us_ = 0;
  uint8_t ticks_to_retry_ = 0;
  uint8_t ticks_to_settle_ = 0;
  bool configured_ = false;
  bool healthy_ = false;
};

}  // namespace mip
