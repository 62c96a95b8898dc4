# The Yahboom or Wheeltec STM32 balance car. Source: the vendor's LQR script.
version: 1

body:
  mass: 0.93 kg
  height: 0.0766 m
  depth: 0.0575 m
  com_height: 0.0383 m

wheels:
  radius: 0.0336 m
  track: 0.1612 m
  mass: 0.035 kg

motors:                     # 520 motor, 1:30 (approximate)
  kind: dc
  voltage: 12V
  stall_torque: 4.8kg·cm
  no_load_speed: 333±10rpm

sensors:
  encoder_counts: 1320
