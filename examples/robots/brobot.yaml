# jjrobots' B-ROBOT EVO2: NEMA 17 steppers with 16 microsteps, and no encoders.
# Source: the kit's parts. All sizes are guesses.
version: 1

body:
  mass: 0.95 kg
  height: 160 mm
  com_height: 40 mm

wheels:
  diameter: 98 mm
  track: 170 mm

motors:
  kind: speed
  stepper: true
  max_torque: 40 Ncm        # the holding torque
  max_speed: 470 rpm

sensors:
  encoder_counts: 3200      # microsteps in a turn
