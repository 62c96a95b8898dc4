// The `framed` protocol of docs/protocol.md.
#pragma once

#include <stddef.h>
#include <stdint.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the structs below are the wire format");

namespace mip {

constexpr uint8_t kVersion = 1;
constexpr uint8_t kReportKind = 1;
constexpr uint8_t kCommandKind = 2;
constexpr size_t kMaxFrame = 64;  // one USB packet of a Teensy 3.6

enum Fault : uint8_t {
  kBooted = 1,
  kTimeout = 2,
  kFallen = 4,
  kLowBattery = 8,
  kImuFault = 16,
};

struct __attribute__((packed)) Report {
  uint8_t version;
  uint8_t kind;
  uint32_t sequence;
  uint32_t time_us;
  int16_t accel[3];
  int16_t gyro[3];
  int32_t encoders[2];
  uint16_t battery;
  uint8_t faults;
  uint8_t motors_on;
  int16_t duty[2];
  uint16_t delay_us;
  uint16_t bad_frames;
  uint16_t lost_commands;
  uint16_t unsent_reports;
};

struct __attribute__((packed)) Command {
  uint8_t version;
  uint8_t kind;
  uint16_t sequence;
  uint32_t echo_us;
  uint8_t enable;
  int16_t duty[2];
  int8_t up[3];
  uint16_t battery_low;
};

// Writes the report with its CRC and both delimiters, and returns the number of bytes.
size_t encode(const Report& report, uint8_t (&frame)[kMaxFrame]);

class CommandParser {
 public:
  // Takes one byte. Returns true, and fills `command`, when that byte completes a valid frame.
  bool feed(uint8_t byte, Command& command);
  uint16_t bad_frames() const { return bad_frames_; }

 private:
  static constexpr size_t kSize = 1 + sizeof(Command) + 4;  // COBS adds a byte, the CRC four
  bool decode(Command& command);

  uint8_t buffer_[kSize] = {};
  size_t size_ = 0;  // stops at kSize + 1
  uint16_t bad_frames_ = 0;
};

}  // namespace mip
