#include "firmware.h"

namespace mip {
namespace {

constexpr uint32_t kTickUs = 10000;
constexpr uint32_t kTimeoutUs = 50000;
constexpr uint32_t kStaleUs = 100000;       // a command that answers an older report is ignored
constexpr int kBytesPerPoll = 256;          // a flood of input cannot starve the checks
constexpr float kBatterySmoothing = 0.02f;  // 0.5 s, to ride out the sag of a current peak

}  // namespace

void Firmware::begin() {
  report_.version = kVersion;
  report_.kind = kReportKind;
  command_.up[2] = 127;
  battery_ = board_.battery();
  tick_us_ = command_us_ = board_.micros();
  board_.set_duty(0, 0);
  board_.set_duty(1, 0);
}

void Firmware::poll() {
  drive();  // first, so that a command that comes too late cannot hide the time-out
  receive();
  const uint32_t elapsed = board_.micros() - tick_us_;
  const bool tick = elapsed >= kTickUs;
  if (tick) {
    tick_us_ += elapsed < kTickUs * 3 / 2 ? kTickUs : elapsed;  // never catch up in a burst
    board_.feed_watchdog();
    sample();
  }
  drive();
  if (tick) report();
}

void Firmware::receive() {
  Command command;
  for (int i = 0; i < kBytesPerPoll; ++i) {
    const int byte = board_.read_byte();
    if (byte < 0) return;
    if (parser_.feed(static_cast<uint8_t>(byte), command)) accept(command);
  }
}

void Firmware::accept(const Command& command) {
  const uint32_t now = board_.micros();
  const uint32_t age = now - command.echo_us;
  const bool out_of_range = command.duty[0] < -kFullDuty || command.duty[1] < -kFullDuty;
  if (command.enable && (age > kStaleUs || out_of_range)) return;

  if (heard_host_ && now - command_us_ < kTimeoutUs) {
    report_.lost_commands += static_cast<uint16_t>(command.sequence - command_.sequence - 1);
  }
  if (command.echo_us != command_.echo_us) {
    report_.delay_us = static_cast<uint16_t>(age < 0xFFFF ? age : 0xFFFF);
  }
  command_ = command;
  command_us_ = now;
  heard_host_ = true;
  if (!command.enable) faults_ = 0;
}

void Firmware::sample() {
  ++report_.sequence;
  report_.time_us = board_.micros();
  report_.encoders[0] = board_.encoder(0);
  report_.encoders[1] = board_.encoder(1);
  report_.battery = board_.battery();
  battery_ += kBatterySmoothing * (report_.battery - battery_);
  imu_.update();
  for (int axis = 0; axis < 3; ++axis) {
    report_.accel[axis] = imu_.accel(axis);
    report_.gyro[axis] = imu_.gyro(axis);
  }
  if (imu_.healthy()) fall_detector_.update(imu_, kTickUs * 1e-6f);
}

uint8_t Firmware::present_faults() {
  uint8_t faults = 0;
  if (board_.micros() - command_us_ >= kTimeoutUs) faults |= kTimeout;
  if (battery_ < command_.battery_low) faults |= kLowBattery;
  if (!imu_.healthy()) {
    faults |= kImuFault;
  } else if (fall_detector_.fallen(command_.up)) {
    faults |= kFallen;
  }
  return faults;
}

void Firmware::drive() {
  faults_ |= present_faults();
  const bool on = command_.enable && faults_ == 0;
  for (int channel = 0; channel < 2; ++channel) {
    const int16_t duty = on ? command_.duty[channel] : 0;
    if (duty != report_.duty[channel]) board_.set_duty(channel, duty);
    report_.duty[channel] = duty;
  }
  if (on != report_.motors_on) board_.set_led(on);
  report_.motors_on = on;
}

void Firmware::report() {
  report_.faults = faults_;
  report_.bad_frames = parser_.bad_frames();
  uint8_t frame[kMaxFrame];
  if (!board_.try_send(frame, encode(report_, frame))) ++report_.unsent_reports;
}

}  // namespace mip
