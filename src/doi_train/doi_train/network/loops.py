"""The loops that networks train in: around the plant, along a recording, and on loose points."""

import itertools
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from doi_core.goal import cost_away
from doi_core.plant import Plant, column
from doi_train.network.model import Architecture
from doi_train.network.rounding import through_rounding
from doi_train.network.unroll import Loop

STIFFNESS = 10.0  # passing a constraint by a tenth of its margin counts as an excess of 1
_HUBER_WIDTH = 0.03  # of half a command's range
_STEEPEST_REPLAY = 100.0

# Prices, as multiples of `cost_away`: what a step costs at a typical start.
_PARKING = 0.3
_ROUGHNESS, _ROUGHNESS_IF_IDEAL = 1.0, 0.1
_FAILURE = 10.0
_STEEPEST = 0.5  # for each step of an episode
_LEAST_STEPS = 250  # a short episode's gradients are no smaller than this one's


@dataclass(frozen=True)
class Prices:
    """What refinement adds to the plant's own cost."""

    parking: float = 0.0  # times the plant's `parking`, times a weight for each step
    roughness: float = 0.0  # times the squared change of the scaled commands
    violation: float = 0.0  # times the squared excess over a constraint or a command's range
    caution: float = 0.0  # times the plant's `caution`
    failure: float = 0.0  # for each step spent failed
    steepest: float = 1e9  # the longest gradient that passes from one step to the one before


def prices_for(plant: Plant) -> Prices:
    """In proportion to what a step costs at a typical start, so that no plant needs tuning."""
    away = cost_away(plant)
    return Prices(
        parking=1.0 if plant.parking else _PARKING * away,
        roughness=away * (_ROUGHNESS if plant.imperfections else _ROUGHNESS_IF_IDEAL),
        violation=away,
        caution=1.0,
        failure=_FAILURE * away,
        steepest=_STEEPEST * away * max(plant.steps, _LEAST_STEPS),
    )


class Carry(NamedTuple):
    """Where the closed loop keeps each thing that passes from one step to the next."""

    state: slice
    hidden: slice  # the states of the plant's imperfections
    memory: slice
    measured: slice  # at the step before
    command: slice  # at the step before, scaled to [-1, 1]

    @classmethod
    def of(cls, plant: Plant, memory_size: int) -> "Carry":
        nx, nu = len(plant.states), len(plant.commands)
        ends = np.cumsum([0, nx, plant.world.size1_in(0) - nx, memory_size, nx, nu]).tolist()
        return cls(*itertools.starmap(slice, itertools.pairwise(ends)))


def _symbols(name: str, *sizes: int) -> tuple[ca.SX, list[ca.SX]]:
    """A vector, and its parts of these sizes."""
    parts = [ca.SX.sym(f"{name}{k}", size) for k, size in enumerate(sizes)]
    return column(parts), parts


def closed_loop(design: Architecture) -> Loop:
    """The network drives the plant. A step's loss is the episode's weight times

        cost + parking · lateness + roughness + violation + caution + failure,

    each term after the first at its price. A plant that has failed stands still.

    carry: see `Carry`.
    feed: uniform noise for sensors and world, a disturbance of each state, the lateness.
    constant: parameters, knobs, the episode's weight, then the fields of `Prices`.
    """
    plant, parts = design.plant, Carry.of(design.plant, design.memory_size)
    carry, (x, hidden, memory, _, before) = _symbols("c", *(s.stop - s.start for s in parts))
    noises = plant.sensors.size1_in(2), plant.world.size1_in(3)
    feed, (sensing, moving, disturbance, lateness) = _symbols("e", *noises, x.numel(), 1)
    sizes = len(plant.parameters), len(plant.knobs), 1, len(fields(Prices))
    constant, (p, k, weight, price_list) = _symbols("p", *sizes)
    price = Prices(*ca.vertsplit(price_list))
    outputs = ca.SX.sym("o", design.sizes[-1])

    world, (middle, half) = ca.vertcat(x, hidden), plant.command_scale
    measured = through_rounding(plant.sensors, signals=1)(world, p, sensing)
    u, remembered = design.act(outputs, memory, measured)
    unit = (u - middle) / half
    failed = plant.of_state(plant.failed)(x)
    moved = through_rounding(plant.world, signals=2)(world, u, p, moving)
    moved += ca.vertcat(disturbance, 0 * hidden)

    beyond = ca.fmax(plant.stage_constraints(x, u, p), 0) * (STIFFNESS / plant.margins)
    excess = ca.vertcat(outputs[: u.numel()] - unit, beyond)
    loss = (
        plant.stage_cost(x, u, k, p, middle + half * before)
        + price.parking * lateness * plant.parking_cost(x, k)
        + price.roughness * ca.sumsqr(unit - before)
        + price.violation * ca.sumsqr(excess)
        + price.caution * plant.of_state(plant.caution)(x)
        + price.failure * failed
    )

    # A hidden state has no known scale, and a wrong one would shorten every gradient. Leaving it
    # out is safe, since what explodes there soon shows in the state.
    scales = np.ones(carry.numel())
    scales[parts.state], scales[parts.hidden] = plant.state_scales, 0
    return Loop(
        carry=carry,
        feed=feed,
        constant=constant,
        outputs=outputs,
        inputs=design.inputs(measured, k, p, memory),
        next_carry=ca.vertcat(ca.if_else(failed, world, moved), remembered, measured, unit),
        loss=weight * loss,
        scales=scales,
        limit=price.steepest,
        advised=x.numel(),
    )


def replay(design: Architecture) -> Loop:
    """The network sees a recording and is pulled towards labels.

    carry: the memory. constant: parameters and knobs.
    feed: the measurement, the scaled command that was applied, the scaled label, its weight.
    """
    plant, nu = design.plant, len(design.plant.commands)
    memory, outputs = (ca.SX.sym("m", design.memory_size), ca.SX.sym("o", design.sizes[-1]))
    feed, (measured, applied, label, weight) = _symbols("e", len(plant.states), nu, nu, 1)
    constant, (p, k) = _symbols("p", len(plant.parameters), len(plant.knobs))
    return Loop(
        carry=memory,
        feed=feed,
        constant=constant,
        outputs=outputs,
        inputs=design.inputs(measured, k, p, memory),
        next_carry=design.act(ca.vertcat(applied, outputs[nu:, 0]), memory, measured)[1],
        loss=weight * huber(ca.sumsqr(outputs[:nu] - label)),
        limit=_STEEPEST_REPLAY,
    )


def regression(design: Architecture) -> Loop:
    """A network without memory is pulled towards a label at each step. Nothing links the steps.

    feed: the state, parameters, knobs and the scaled label.
    """
    plant, outputs = design.plant, ca.SX.sym("o", design.sizes[-1])
    groups = plant.states, plant.parameters, plant.knobs, plant.commands
    feed, (x, p, k, label) = _symbols("e", *map(len, groups))
    carry, constant = ca.SX.sym("c"), ca.SX.sym("p")  # unused
    inputs, loss = design.features(x, k, p), huber(ca.sumsqr(outputs - label))
    return Loop(carry, feed, constant, outputs=outputs, inputs=inputs, next_carry=carry, loss=loss)


def huber(squared_error: Any) -> Any:
    """Quadratic for small errors and linear for large ones, so that where the labels split
    between two manoeuvres the network takes the commoner one, not their average."""
    return (squared_error + _HUBER_WIDTH**2) ** 0.5
