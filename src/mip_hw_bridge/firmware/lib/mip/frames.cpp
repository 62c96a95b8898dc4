#include "frames.h"

#include <string.h>

namespace mip {
namespace {

// The CRC-32 of zlib and Ethernet.
uint32_t crc32(const uint8_t* data, size_t size) {
  uint32_t crc = 0xFFFFFFFF;
  for (size_t i = 0; i < size; ++i) {
    crc ^= data[i];
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) ? 0xEDB88320 : 0);
  }
  return ~crc;
}

}  // namespace

// Below 254 bytes, COBS works in place: a leading byte and each zero of the data are replaced by
// the distance to the next zero, or to the end.
size_t encode(const Report& report, uint8_t (&frame)[kMaxFrame]) {
  constexpr size_t kLast = 2 + sizeof(Report) + 4;
  static_assert(kLast < kMaxFrame, "a report must fit one USB packet");
  memcpy(frame + 2, &report, sizeof(Report));
  const uint32_t crc = crc32(frame + 2, sizeof(Report));
  memcpy(frame + 2 + sizeof(Report), &crc, 4);
  frame[0] = frame[kLast] = 0;
  size_t previous = 1;
  for (size_t i = 2; i <= kLast; ++i) {
    if (frame[i] != 0) continue;
    frame[previous] = static_cast<uint8_t>(i - previous);
    previous = i;
  }
  return kLast + 1;
}

bool CommandParser::feed(uint8_t byte, Command& command) {
  if (byte != 0) {
    if (size_ < kSize) buffer_[size_] = byte;
    if (size_ <= kSize) ++size_;
    return false;
  }
  const bool valid = size_ == kSize && decode(command);
  if (!valid && size_ > 0) ++bad_frames_;
  size_ = 0;
  return valid;
}

bool CommandParser::decode(Command& command) {
  size_t position = 0;
  while (position < kSize) {
    const uint8_t distance = buffer_[position];
    buffer_[position] = 0;
    position += distance;
  }
  const uint8_t* payload = buffer_ + 1;
  uint32_t crc;
  memcpy(&crc, payload + sizeof(Command), 4);
  if (position != kSize || crc != crc32(payload, sizeof(Command))) return false;
  if (payload[0] != kVersion || payload[1] != kCommandKind) return false;
  memcpy(&command, payload, sizeof(Command));
  return true;
}

}  // namespace mip
