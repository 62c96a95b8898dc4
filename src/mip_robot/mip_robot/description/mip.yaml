# The robot of the thesis. Copy this file and put in your own numbers.
#
# Write a quantity as `0.07`, `70 mm`, `70 mm ± 20%` (or `+-`), `70 ± 5 mm`, or as
# `{value: 70 mm, low: 60 mm, high: 90 mm}`. A bare number is in SI units. Training covers the
# whole range: a wider one is safer, and a narrower one drives better.
# Only the lines marked "needed" are. The rest has estimates.
version: 1

body:                         # everything but the wheels, battery and motors included
  mass: 1.76 kg ± 2%          # needed
  height: 210 mm              # needed: from its lowest point to its top
  width: 166 mm               # along the axle
  depth: 71 mm                # front to back
  com_height: 70 mm ± 20%     # axle to centre of mass: balance the body on an edge to find it
  # About the centre of mass; x points forward and z up. Left out, they are those of a box.
  # The thesis gives two readings of the first two, and these ranges cover both.
  inertia_xx: {value: 0.0105, low: 0.0105, high: 0.0191}
  inertia_yy: {value: 0.0072, low: 0.0057, high: 0.0190}
  inertia_zz: 0.0048 ± 0%
  payload: 20%                # the most that it carries on top, as a share of its mass

wheels:
  radius: 70 mm               # needed, or its diameter
  track: 198.5 mm             # needed: from the middle of one tyre to the middle of the other
  mass: 147 g ± 0%            # each
  width: 25 mm
  inertia_spin: 3.6e-4 ± 0%   # about the axle. Add the rotor's inertia times the gear ratio squared
  inertia_turn: {value: 1.8e-4, low: 1.8e-4, high: 1.45e-3}   # about a diameter; both readings

motors:                       # each, after its gearbox
  kind: dc                    # or torque or speed, which need max_torque and max_speed instead
  voltage: 10.5 V             # needed: what a command of 1 applies. The next two are at this voltage
  stall_torque: 0.61 N*m ± 5%        # needed, with its unit: N*m, kg*cm, oz*in
  no_load_speed: 55.154 rad/s ± 5%   # needed, with its unit: rpm, rad/s
  friction: 0.24 N*m ± 20%    # of the gearbox at a crawl; about 1.5 times the break-away torque
  dead_band: {value: 0.025, low: 0, high: 0.05}   # commands smaller than this give no torque
  lag: {value: 5 ms, low: 0, high: 15 ms}
  imbalance: 10%              # one motor may be this much stronger, and the other this much weaker
  battery_sag: 15%            # the most by which the voltage falls short
  pwm_steps: 255

sensors:
  encoder_counts: 1203.2      # in one turn of a wheel: 64 for the motor, times 18.8 for the gears
  delay: {value: 20 ms, low: 0, high: 40 ms}      # from a measurement to the motors' answer
  tilt_offset: 0 ± 0.03 rad   # the measured tilt when it is balanced
  gyro_step: 0.0244 rad/s
  gyro_noise: 0.02 rad/s      # at most, as a standard deviation
  gyro_bias: 0.02 rad/s       # at most, after calibration

push: 0.3 m/s                 # the hardest shove that it must take, as a jump in speed

# hardware:                   # signs, axes and scales of a real robot. `mip check` finds them.
