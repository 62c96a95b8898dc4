// The chip's own watchdog, which resets it when the loop hangs.
#pragma once

#include <Arduino.h>

namespace watchdog {

// Longer than the 66 ms for which Wire can wait on a stuck bus.
constexpr uint32_t kTimeoutMs = 80;

#if defined(__MK66FX1M0__)

inline void start() {
  noInterrupts();
  WDOG_UNLOCK = WDOG_UNLOCK_SEQ1;
  WDOG_UNLOCK = WDOG_UNLOCK_SEQ2;
  delayMicroseconds(1);  // at least one bus clock, at most 256
  WDOG_TOVALH = 0;
  WDOG_TOVALL = kTimeoutMs;  // counts the 1 kHz low-power oscillator
  WDOG_PRESC = 0;
  WDOG_STCTRLH = WDOG_STCTRLH_WDOGEN | WDOG_STCTRLH_ALLOWUPDATE | WDOG_STCTRLH_WAITEN;
  interrupts();
}

// A refresh takes a few periods of that oscillator, so calls must be milliseconds apart.
inline void feed() {
  noInterrupts();
  WDOG_REFRESH = 0xA602;
  WDOG_REFRESH = 0xB480;
  interrupts();
}

#else  // RTWDOG: the i.MX RT's other two watchdogs count in half seconds.

inline void start() {
  CCM_CCGR5 |= CCM_CCGR5_WDOG3(CCM_CCGR_ON);
  IOMUXC_GPR_GPR16 |= 0x200000;  // lets the chip boot again after a watchdog reset
  noInterrupts();
  if (WDOG3_CS & WDOG_CS_CMD32EN) {
    WDOG3_CNT = 0xD928C520;
  } else {
    WDOG3_CNT = 0xC520;
    WDOG3_CNT = 0xD928;
  }
  WDOG3_WIN = 0;
  WDOG3_TOVAL = kTimeoutMs * 32;  // counts the 32 kHz low-power oscillator
  WDOG3_CS = WDOG_CS_EN | WDOG_CS_CLK(1) | WDOG_CS_CMD32EN | WDOG_CS_UPDATE | WDOG_CS_FLG;
  interrupts();
}

inline void feed() { WDOG3_CNT = 0xB480A602; }

#endif

}  // namespace watchdog
