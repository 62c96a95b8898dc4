// All that the firmware needs of a microcontroller. To port it, implement this class.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace mip {

constexpr int16_t kFullDuty = 32767;

class Board {
 public:
  virtual uint32_t micros() = 0;  // wraps
  virtual void feed_watchdog() = 0;
  virtual int32_t encoder(int channel) = 0;  // wraps
  virtual uint16_t battery() = 0;            // 0 to 4095 for 0 to 3.3 V on the pin
  virtual void set_duty(int channel, int16_t duty) = 0;  // within +-kFullDuty
  virtual void set_led(bool on) = 0;
  virtual bool i2c_write(uint8_t address, uint8_t reg, uint8_t value) = 0;
  virtual bool i2c_read(uint8_t address, uint8_t reg, uint8_t* data, uint8_t size) = 0;
  virtual int read_byte() = 0;  // from the host; -1 when there is none
  // Sends everything or nothing, and never waits.
  virtual bool try_send(const uint8_t* data, size_t size) = 0;

 protected:
  ~Board() = default;
};

}  // namespace mip
