// Feeds standard input to the firmware's parser, and to the whole firmware beside it.
// Writes each accepted command's `echo_us` to standard output, as four bytes.
#include <stdio.h>

#include "firmware.h"

class PipeBoard final : public mip::Board {
 public:
  bool ended = false;

  uint32_t micros() override { return time_ += 997; }
  void feed_watchdog() override {}
  int32_t encoder(int) override { return static_cast<int32_t>(time_); }
  uint16_t battery() override { return 4095; }
  void set_duty(int, int16_t) override {}
  void set_led(bool) override {}
  bool i2c_write(uint8_t, uint8_t, uint8_t) override { return true; }
  bool try_send(const uint8_t*, size_t) override { return true; }

  bool i2c_read(uint8_t, uint8_t, uint8_t* data, uint8_t size) override {
    for (uint8_t i = 0; i < size; ++i) data[i] = static_cast<uint8_t>(time_ >> i);
    return true;
  }

  int read_byte() override {
    const int byte = getchar_unlocked();
    ended = byte == EOF;
    mip::Command command;
    if (!ended && parser_.feed(static_cast<uint8_t>(byte), command)) {
      const uint32_t echo = command.echo_us;
      fwrite(&echo, 4, 1, stdout);
    }
    return byte;
  }

 private:
  uint32_t time_ = 0;
  mip::CommandParser parser_;
};

int main() {
  PipeBoard board;
  mip::Firmware firmware(board);
  firmware.begin();
  while (!board.ended) firmware.poll();
}
