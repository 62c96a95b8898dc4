"""The acrobot and the pendubot: their equations against MuJoCo, and their shipped policies."""

from dataclasses import replace

import casadi as ca
import mujoco
import numpy as np
import pytest

from doi_core import Policy, load_plant
from doi_core.cases import Cases
from doi_core.metrics import arrivals
from doi_core.plant import named
from doi_core.plants.realaigym import DT, HANGING
from doi_core.simulation.closed_loop import run_closed_loop
from doi_core.simulation.simulator import Simulator
from doi_train.solver import Problem, solve

ACROBOT = load_plant("acrobot")
BODIES = """
<mujoco><worldbody><body>
  <joint axis="0 1 0" damping="{p.damping1}"/>
  <inertial pos="0 0 {p.com1}" mass="{p.mass1}" diaginertia="{own1} {own1} {own1}"/>
  <body pos="0 0 0.2">
    <joint axis="0 1 0" damping="{p.damping2}"/>
    <inertial pos="0 0 {p.com2}" mass="{p.mass2}" diaginertia="{own2} {own2} {own2}"/>
    <site pos="0 0 0.3"/>
  </body>
</body></worldbody></mujoco>
"""


def parameters(plant, count=1, **values):
    return plant.with_values(plant.nominal_parameters(count), values)


@pytest.mark.parametrize(("name", "driven"), [("acrobot", 1), ("pendubot", 0)])
def test_accelerations_and_tip_are_mujocos(name, driven):
    plant, rng = load_plant(name), np.random.default_rng(0)
    [values] = parameters(plant, damping1=0.03, damping2=0.05)
    p = named(plant.parameters, values)
    own1, own2 = p.inertia1 - p.mass1 * p.com1**2, p.inertia2 - p.mass2 * p.com2**2
    model = mujoco.MjModel.from_xml_string(BODIES.format(p=p, own1=own1, own2=own2))
    data = mujoco.MjData(model)
    for x, torque in zip(rng.uniform(-8, 8, (20, 4)), rng.uniform(-6, 6, 20), strict=True):
        data.qpos, data.qvel, data.qfrc_applied[driven] = x[:2], x[2:], torque
        mujoco.mj_forward(model, data)
        assert plant.derivative(x, torque, values).full()[2:, 0] == pytest.approx(data.qacc)
        tip = plant.sketch(named(plant.states, x), p)[-1]
        assert tip == pytest.approx(data.site_xpos[0, [0, 2]])


def test_a_delay_shifts_the_torque_by_whole_steps():
    commands = np.random.default_rng(0).uniform(-2, 2, 30)
    late = Simulator(ACROBOT, HANGING[None], parameters(ACROBOT, delay=7 * DT))
    prompt = Simulator(ACROBOT.ideal, HANGING[None], parameters(ACROBOT))
    for given, arriving in zip(commands, np.pad(commands, (7, 0)), strict=False):
        late.step([[given]])
        prompt.step([[arriving]])
    assert late.state == pytest.approx(prompt.state)


def test_parameters_leave_their_nominal_values_as_often_as_their_chances_say():
    drawn = ACROBOT.sample_parameters(np.random.default_rng(0), 4000)
    shares = (drawn != ACROBOT.nominal_parameters()).mean(axis=0)
    expected = [ACROBOT.chances.get(p.name, 1) * (p.low < p.high) for p in ACROBOT.parameters]
    assert shares == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("name", ["acrobot", "pendubot"])
def test_the_shipped_policy_swings_up_and_stays(name):
    plant = load_plant(name)
    starts = plant.sample_starts(np.random.default_rng(0), 8, validation=True)
    starts[0] = HANGING
    cases = Cases(starts, parameters(plant, 8), np.empty((8, 0)))
    runs = run_closed_loop(plant, Policy.load(name), cases, steps=2500, keep=8)
    assert arrivals(plant, runs.states[:, round(1.5 / DT) :].reshape(-1, 4)).all()
    assert np.abs(runs.ends[:, 2:]).max() < 0.05


@pytest.mark.parametrize("price", [0.05, 1, 10])
def test_the_solver_swings_the_acrobot_up_without_a_policy(price):
    def cost(x, u, k):
        down = 2 * (2 - ca.cos(x.shoulder) - ca.cos(x.shoulder + x.elbow))
        return down + 0.02 * (x.shoulder_rate**2 + x.elbow_rate**2) + price * u.torque**2

    plant = replace(ACROBOT.ideal, dt=0.02, steps=250, substeps=2, cost=cost)
    starts = HANGING + np.random.default_rng(0).uniform(-0.2, 0.2, (16, 4))
    cases = Cases(starts, parameters(plant, 16), np.empty((16, 0)))
    assert solve(Problem(plant), cases, retries=0).converged.all()
    best = solve(Problem(plant), cases[8:], starts=4, retries=0)  # as many as training takes
    assert np.ptp(best.states[..., 0], axis=1).max() < 2 * np.pi  # no revolution too many
