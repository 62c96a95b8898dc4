// The Teensy's side of mip::Board. All decisions are made in lib/mip.
#include <Arduino.h>
#include <Encoder.h>
#include <Wire.h>

#include "firmware.h"
#include "pins.h"
#include "watchdog.h"

namespace {

constexpr int kPwmBits = 12;
constexpr float kPwmHz = 20000;

class TeensyBoard final : public mip::Board {
 public:
  void begin() {
    analogWriteResolution(kPwmBits);
    for (int channel = 0; channel < 2; ++channel) {
      pinMode(pins::kDirection[channel], OUTPUT);
      analogWriteFrequency(pins::kPwm[channel], kPwmHz);
      set_duty(channel, 0);
    }
    pinMode(pins::kLed, OUTPUT);
    analogReadResolution(12);
    Wire.begin();
    Wire.setClock(400000);
    // No Serial.begin(): USB does not need it, and it waits up to 2 s for a host.
    watchdog::start();
  }

  uint32_t micros() override { return ::micros(); }
  void feed_watchdog() override { watchdog::feed(); }
  int32_t encoder(int channel) override { return encoders_[channel].read(); }
  uint16_t battery() override { return analogRead(pins::kBattery); }
  void set_led(bool on) override { digitalWrite(pins::kLed, on); }

  void set_duty(int channel, int16_t duty) override {
    digitalWrite(pins::kDirection[channel], duty > 0);
    analogWrite(pins::kPwm[channel], abs(duty) * ((1 << kPwmBits) - 1) / mip::kFullDuty);
  }

  bool i2c_write(uint8_t address, uint8_t reg, uint8_t value) override {
    Wire.beginTransmission(address);
    Wire.write(reg);
    Wire.write(value);
    return Wire.endTransmission() == 0;
  }

  bool i2c_read(uint8_t address, uint8_t reg, uint8_t* data, uint8_t size) override {
    Wire.beginTransmission(address);
    Wire.write(reg);
    if (Wire.endTransmission(false) != 0 || Wire.requestFrom(address, size) != size) return false;
    for (uint8_t i = 0; i < size; ++i) data[i] = Wire.read();
    return true;
  }

  int read_byte() override { return Serial.read(); }

  bool try_send(const uint8_t* data, size_t size) override {
    if (Serial.availableForWrite() < static_cast<int>(size)) return false;
    Serial.write(data, size);
    Serial.send_now();
    return true;
  }

 private:
  Encoder encoders_[2] = {{pins::kEncoderA[0], pins::kEncoderB[0]},
                          {pins::kEncoderA[1], pins::kEncoderB[1]}};
};

TeensyBoard board;
mip::Firmware firmware(board);

}  // namespace

void setup() {
  board.begin();
  firmware.begin();
}

void loop() { firmware.poll(); }
