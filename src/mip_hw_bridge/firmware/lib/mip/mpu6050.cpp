#include "mpu6050.h"

#include <string.h>

namespace mip {
namespace {

constexpr uint32_t kFrozenUs = 30000;
constexpr uint8_t kRetryTicks = 10;
constexpr uint8_t kSettleTicks = 5;  // the gyro needs 30 ms after waking
constexpr uint8_t kFirstDataRegister = 0x3B;

constexpr uint8_t kSettings[][2] = {
    {0x6B, 0x01},  // PWR_MGMT_1: awake, clocked by the gyro
    {0x19, 0x00},  // SMPLRT_DIV: 1 kHz
    {0x1A, 0x03},  // CONFIG: a low-pass filter that delays by 4.8 ms
    {0x1B, 0x10},  // GYRO_CONFIG: +-1000 deg/s, 32.8 counts each
    {0x1C, 0x08},  // ACCEL_CONFIG: +-4 g, 8192 counts each
};

}  // namespace

bool Mpu6050::configure() {
  for (const auto& setting : kSettings) {
    if (!board_.i2c_write(address_, setting[0], setting[1])) {
      address_ ^= 1;  // the AD0 pin chooses between 0x68 and 0x69
      return false;
    }
  }
  return true;
}

void Mpu6050::update() {
  if (!configured_) {
    if (ticks_to_retry_-- > 0) return;
    ticks_to_retry_ = kRetryTicks;
    ticks_to_settle_ = kSettleTicks;
    configured_ = configure();
    return;
  }
  uint8_t sample[sizeof(sample_)];
  const bool read = board_.i2c_read(address_, kFirstDataRegister, sample, sizeof(sample));
  const bool changed = read && memcmp(sample, sample_, sizeof(sample)) != 0;
  const uint32_t now = board_.micros();
  if (changed) memcpy(sample_, sample, sizeof(sample));
  if (ticks_to_settle_ > 0) {
    --ticks_to_settle_;
    changed_us_ = now;
  } else if (changed) {
    healthy_ = true;
    changed_us_ = now;
  } else if (now - changed_us_ >= kFrozenUs) {
    healthy_ = configured_ = false;
  }
}

}  // namespace mip
