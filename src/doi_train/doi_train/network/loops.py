"""The two loops that networks train in: closed around the plant, and replaying a recording."""

from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from doi_core.plant import Plant, column
from doi_core.variables import nominal
from doi_train.network.model import Architecture
from doi_train.network.unroll import Loop

_PARKING = 0.3  # the price of the default `parking`, as a share of a step's cost at a start
STIFFNESS = 10.0  # passing a constraint by a tenth of its margin counts as an excess of 1


@dataclass(frozen=True)
class Prices:
    """What refinement adds to the plant's own cost."""

    parking: float = 0.0  # times the plant's `parking`, times a weight given for each step
    roughness: float = 0.0  # times the squared change of the scaled commands
    violation: float = 0.0  # times the squared excess over a constraint or a command's range
    caution: float = 0.0  # times the plant's `caution`
    failure: float = 0.0  # for each step spent failed
    steepest: float = 1e9  # the longest gradient that passes from one step to the one before


def prices_for(plant: Plant) -> Prices:
    """In proportion to what a step costs at a typical start, so that no plant needs tuning."""
    starts, knobs = plant.sample_starts(np.random.default_rng(0), 256), nominal(plant.knobs, 1).T
    away = float(
        (plant.nominal_cost(starts.T, 0, knobs) - plant.nominal_cost(0, 0, knobs)).full().mean()
    )
    return Prices(
        parking=1.0 if plant.parking else _PARKING * away,
        roughness=away * (1.0 if plant.imperfections else 0.1),
        violation=away,
        caution=1.0,
        failure=10 * away,
        steepest=2 * away * max(plant.steps, 250),  # a short episode's gradients are no smaller
    )


def _symbols(name: str, *sizes: int) -> tuple[ca.SX, list[ca.SX]]:
    """A vector, and its parts of these sizes."""
    parts = [ca.SX.sym(f"{name}{k}", size) for k, size in enumerate(sizes)]
    return column(parts), parts


def closed_loop(shape: Architecture) -> Loop:
    """The network drives the plant.

    carry: the world's state, the memory, then the last step's measurement and scaled command.
    given: uniform noise for sensors and world, a disturbance of each state, the parking weight.
    constant: parameters, knobs, the episode's weight, then the fields of `Prices`.
    """
    plant = shape.plant
    nx, nu, size = len(plant.states), len(plant.commands), plant.world.size1_in(0)
    carry, (world, memory, _, before) = _symbols("c", size, shape.memory_size, nx, nu)
    noises = plant.sensors.size1_in(2), plant.world.size1_in(3)
    given, (sensing, moving, disturbance, lateness) = _symbols("e", *noises, nx, 1)
    constant, (p, k, weight, prices) = _symbols("p", len(plant.parameters), len(plant.knobs), 1, 6)
    parking, roughness, violation, caution, failure, steepest = ca.vertsplit(prices)
    outputs = ca.SX.sym("o", shape.sizes[-1])

    x, measured = world[:nx], plant.sensors(world, p, sensing)
    u, remembered = shape.act(outputs, memory)
    middle, half = shape.command_scale
    unit = (u - middle) / half
    failed = plant.of_state(plant.failed)(x)
    moved = plant.world(world, u, p, moving) + ca.vertcat(disturbance, ca.SX(size - nx, 1))
    beyond = ca.fmax(plant.stage_constraints(x, u, p), 0) * (STIFFNESS / plant.margins)
    excess = ca.vertcat(outputs[:nu] - unit, beyond)
    loss = plant.nominal_cost(x, u, k) + parking * lateness * plant.parking_cost(x, k)
    loss += roughness * ca.sumsqr(unit - before) + violation * ca.sumsqr(excess)
    loss += caution * plant.of_state(plant.caution)(x) + failure * failed

    scales = np.ones(carry.numel())
    scales[:nx] = plant.state_scales
    inputs = ca.vertcat(shape.features(measured, k, p), memory)
    next_carry = ca.vertcat(ca.if_else(failed, world, moved), remembered, measured, unit)
    return Loop(
        carry, given, constant, outputs, inputs, next_carry, weight * loss, scales, steepest
    )


def replay(shape: Architecture) -> Loop:
    """The network sees a recording and is pulled towards labels.

    carry: the memory. constant: parameters and knobs.
    given: the measurement, the scaled command that was applied, the scaled label, its weight.
    """
    plant = shape.plant
    nu = len(plant.commands)
    memory = ca.SX.sym("c", shape.memory_size)
    given, (measured, applied, label, weight) = _symbols("e", len(plant.states), nu, nu, 1)
    constant, (p, k) = _symbols("p", len(plant.parameters), len(plant.knobs))
    outputs = ca.SX.sym("o", shape.sizes[-1])

    inputs = ca.vertcat(shape.features(measured, k, p), memory)
    remembered = shape.act(ca.vertcat(applied, outputs[nu:, 0]), memory)[1]
    loss = weight * huber(ca.sumsqr(outputs[:nu] - label))
    scales = np.ones(shape.memory_size)
    return Loop(memory, given, constant, outputs, inputs, remembered, loss, scales, ca.SX(100))


def huber(squared_error: Any) -> Any:
    """Quadratic for small errors and linear for large ones, so that where the labels split
    between two manoeuvres the network takes the commoner one, not their average."""
    return (squared_error + 0.03**2) ** 0.5
