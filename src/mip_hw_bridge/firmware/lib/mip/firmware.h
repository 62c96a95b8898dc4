// The firmware's logic: sample and report at 100 Hz, apply commands, stop the motors on a fault.
#pragma once

#include "board.h"
#include "fall_detector.h"
#include "frames.h"
#include "mpu6050.h"

namespace mip {

class Firmware {
 public:
  explicit Firmware(Board& board) : board_(board), imu_(board) {}

  void begin();
  void poll();  // call as often as possible

 private:
  void receive();
  void accept(const Command& command);
  void sample();
  void drive();
  void report();
  uint8_t present_faults();

  Board& board_;
  Mpu6050 imu_;
  FallDetector fall_detector_;
  CommandParser parser_;
  Report report_ = {};
  Command command_ = {};
  uint32_t tick_us_ = 0;
  uint32_t command_us_ = 0;
  float battery_ = 0;
  bool heard_host_ = false;
  // Faults stay set until a command with `enable` off, so the motors never restart by themselves.
  uint8_t faults_ = kBooted;
};

}  // namespace mip
