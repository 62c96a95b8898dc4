// Every pin. The MPU6050 is on the default I2C pins: SDA 18, SCL 19.
// Left, right and directions need not be right here: `mip check` finds them for the robot file.
#pragma once

#include <stdint.h>

namespace pins {

// In each pair, the left wheel comes first.
#if defined(__MK66FX1M0__)  // Teensy 3.6, as on the thesis robot's circuit board
constexpr uint8_t kPwm[2] = {30, 29};
constexpr uint8_t kDirection[2] = {31, 28};
constexpr uint8_t kBattery = 32;  // A13
#elif defined(__IMXRT1062__)  // Teensy 4.0 and 4.1
constexpr uint8_t kPwm[2] = {2, 3};
constexpr uint8_t kDirection[2] = {4, 9};
constexpr uint8_t kBattery = 14;  // A0
#else
#error "Supported boards: Teensy 3.6, 4.0 and 4.1"
#endif

constexpr uint8_t kEncoderA[2] = {7, 5};
constexpr uint8_t kEncoderB[2] = {8, 6};
constexpr uint8_t kLed = 13;  // lit while the motors are on

}  // namespace pins
