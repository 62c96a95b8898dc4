// mip::Board for a PC, behind a C interface: the virtual Teensy and the tests run lib/mip on this.
#include <string.h>

#include "firmware.h"

// The world outside the chip. The caller owns it; doi_sim's virtual_teensy/chip.py mirrors it.
struct Pins {
  uint32_t micros;
  uint32_t watchdog_fed_us;
  int32_t encoders[2];
  int16_t duty[2];
  uint16_t battery;
  uint8_t led;
  uint8_t imu_address;
  uint8_t imu_registers[128];
  uint32_t send_room;
  uint32_t sent_size;
  uint8_t sent[mip::kMaxFrame];
};

namespace {

class HostBoard final : public mip::Board {
 public:
  explicit HostBoard(Pins& pins) : pins_(pins) { firmware_.begin(); }

  // Runs the loop until it has read all of `input`, and once at least.
  void run(const uint8_t* input, size_t size) {
    input_ = input;
    unread_ = size;
    pins_.sent_size = 0;
    do {
      firmware_.poll();
    } while (unread_ > 0);
  }

  uint32_t micros() override { return pins_.micros; }
  void feed_watchdog() override { pins_.watchdog_fed_us = pins_.micros; }
  int32_t encoder(int channel) override { return pins_.encoders[channel]; }
  uint16_t battery() override { return pins_.battery; }
  void set_duty(int channel, int16_t duty) override { pins_.duty[channel] = duty; }
  void set_led(bool on) override { pins_.led = on; }

  bool i2c_write(uint8_t address, uint8_t reg, uint8_t value) override {
    if (address != pins_.imu_address) return false;
    pins_.imu_registers[reg] = value;
    return true;
  }

  bool i2c_read(uint8_t address, uint8_t reg, uint8_t* data, uint8_t size) override {
    if (address != pins_.imu_address) return false;
    memcpy(data, pins_.imu_registers + reg, size);
    return true;
  }

  int read_byte() override {
    if (unread_ == 0) return -1;
    --unread_;
    return *input_++;
  }

  bool try_send(const uint8_t* data, size_t size) override {
    if (size > pins_.send_room) return false;
    memcpy(pins_.sent, data, size);
    pins_.sent_size = static_cast<uint32_t>(size);
    return true;
  }

 private:
  Pins& pins_;
  const uint8_t* input_ = nullptr;
  size_t unread_ = 0;
  mip::Firmware firmware_{*this};
};

}  // namespace

extern "C" {
void* board_boot(Pins* pins) { return new HostBoard(*pins); }
void board_run(void* board, const uint8_t* input, size_t size) {
  static_cast<HostBoard*>(board)->run(input, size);
}
void board_free(void* board) { delete static_cast<HostBoard*>(board); }
}
