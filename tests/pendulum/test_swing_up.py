"""Optimal control with feedback, the measure of success, and the animation."""

import numpy as np
import pytest
import scipy.linalg
from PIL import Image

from doi_core.errors import InputError
from doi_core.plants import load_plant
from doi_train.evaluation.animation import animate, sketch_points
from doi_train.solver.riccati import tracking_gains
from doi_train.swing_up import integrators, tracking
from doi_train.swing_up.scoring import nominal_cases, score, score_runs, with_parameter_error
from doi_train.swing_up.trajectory import swing_up

PLANT = load_plant("double-pendulum")
NOMINAL = PLANT.nominal_parameters()[0]


@pytest.fixture(scope="module")
def trajectory():
    return swing_up(PLANT, alpha=1.0, beta=1000.0)


def test_the_trajectory_obeys_the_plant_and_has_the_stated_cost(trajectory):
    states, commands = trajectory.states, trajectory.commands
    stepped = PLANT.step(states[:-1].T, commands.T, NOMINAL).full().T
    np.testing.assert_allclose(stepped, states[1:], atol=1e-9)
    np.testing.assert_allclose(np.abs(states[0]), [0, np.pi, np.pi, 0, 0, 0])
    assert np.abs(commands).max() <= 20
    assert np.abs(states[:, 0]).max() <= 1.5
    running = PLANT.dt * (np.square(states[:-1]).sum() + np.square(commands).sum())
    assert trajectory.cost == pytest.approx(running + 1000 * np.square(states[-1]).sum())


def test_alpha_buys_less_effort_and_beta_a_closer_end(trajectory):
    frugal, strict = swing_up(PLANT, alpha=3.0), swing_up(PLANT, beta=1e5)
    assert np.square(frugal.commands).sum() < 0.97 * np.square(trajectory.commands).sum()
    assert np.abs(strict.states[-1]).max() < 0.1 * np.abs(trajectory.states[-1]).max()


@pytest.mark.parametrize(
    ("given", "message"),
    [({"alpha": 0}, "alpha is 0"), ({"beta": np.nan}, "beta is nan"), ({"alpha": 1e5}, "upright")],
)
def test_useless_weights_are_refused(given, message):
    with pytest.raises(InputError, match=message):
        swing_up(PLANT, **given)


@pytest.mark.parametrize("law", [tracking.time_varying_lqr, tracking.pointwise_riccati])
def test_feedback_swings_up_and_balances(trajectory, law):
    assert score(PLANT, law(PLANT, trajectory), nominal_cases(PLANT, 100)).success >= 0.99


def test_open_loop_fails_under_another_integrator(trajectory):
    def success(law, name):
        step = integrators.INTEGRATORS[name]
        run = integrators.run(PLANT, law(PLANT, trajectory), trajectory.states[0], step)
        return score_runs(PLANT, run.states, run.commands).success

    own, *_, other = integrators.INTEGRATORS
    assert success(tracking.open_loop, own) == 1
    assert success(tracking.open_loop, other) == 0
    assert success(tracking.time_varying_lqr, other) == 1


def test_a_frozen_model_that_cannot_be_stabilised_still_gets_a_gain():
    """The first mode grows out of reach. The others can be held, and are."""
    a, b = np.diag([0.7, 3, -1, -2, -3, -4]), np.array([[0.0, 1, 1, 1, 1, 1]]).T
    with pytest.raises(np.linalg.LinAlgError):
        scipy.linalg.solve_continuous_are(a, b, np.eye(6), np.eye(1))
    poles = np.sort(np.linalg.eigvals(a - b @ tracking.frozen_gain(a, b)).real)
    assert poles[-1] == pytest.approx(0.7)
    assert poles[-2] < 0


def test_time_varying_gains_settle_on_the_algebraic_solution():
    rng, q, r = np.random.default_rng(0), np.eye(3), np.eye(2)
    a, b = rng.normal(0, 1, (3, 3)), rng.normal(0, 1, (3, 2))
    value = scipy.linalg.solve_discrete_are(a, b, q, r)
    gains = tracking_gains(np.tile(a, (100, 1, 1)), np.tile(b, (100, 1, 1)), q, r)
    np.testing.assert_allclose(gains[0], np.linalg.solve(r + b.T @ value @ b, b.T @ value @ a))


@pytest.mark.parametrize(
    ("step", "state", "value", "success"),
    [
        (249, 1, 0.2, 1),
        (250, 1, 0.2, 0),
        (500, 2, -0.16, 0),
        (400, 2, 2 * np.pi + 0.14, 1),
        (10, 0, -1.51, 0),
        (10, 0, 1.49, 1),
        (10, 4, np.nan, 0),
    ],
)
def test_the_measure_of_success(step, state, value, success):
    states = np.zeros((1, 501, 6))
    states[0, step, state] = value
    assert score_runs(PLANT, states, np.ones((1, 500, 1))).success == success


def test_cases_span_the_stated_ranges():
    cases = with_parameter_error(PLANT, nominal_cases(PLANT, 2000), 0.1)
    offsets = np.abs(cases.starts - [0, np.pi, np.pi, 0, 0, 0]).max(axis=0)
    np.testing.assert_allclose(offsets, 0.1, atol=1e-3)
    errors = np.abs(cases.parameters - NOMINAL).max(axis=0)
    np.testing.assert_allclose(errors, [0.05, 0.05, 0.06, 0.06, 0, 0, 0, 0], atol=1e-3)


def test_the_sketch_puts_the_rods_where_the_angles_say():
    points = sketch_points(PLANT, np.array([[0.3, np.pi / 2, np.pi, 0, 0, 0]]), NOMINAL)
    np.testing.assert_allclose(points[0], [[0.3, 0], [0.9, 0], [0.9, -0.6]], atol=1e-12)


def test_the_animation_runs_in_real_time_from_hanging_to_upright(trajectory, tmp_path):
    animate(PLANT, trajectory.states, NOMINAL, tmp_path / "run.gif")
    heights, duration = [], 0
    with Image.open(tmp_path / "run.gif") as gif:
        for frame in range(gif.n_frames):
            gif.seek(frame)
            duration += gif.info["duration"]
            heights.append(np.nonzero(np.array(gif.convert("L"))[:, 200:] < 128)[0].mean())
    assert duration == pytest.approx(4000, abs=50)
    assert heights[0] > 200 > 160 > heights[-1]  # rows count downwards


def test_the_animation_stops_where_a_run_diverges(trajectory, tmp_path):
    states = trajectory.states.copy()
    states[20:] = np.nan
    animate(PLANT, states, NOMINAL, tmp_path / "run.gif")
    with Image.open(tmp_path / "run.gif") as gif:
        assert gif.n_frames == 10


@pytest.mark.parametrize(("name", "rail"), [("double-pendulum", True), ("acrobot", False)])
def test_only_a_chain_whose_base_moves_is_drawn_on_a_rail(name, rail, tmp_path):
    plant = load_plant(name)
    states = np.full((2, len(plant.states)), 0.1)
    animate(plant, states, plant.nominal_parameters()[0], tmp_path / "run.gif")
    with Image.open(tmp_path / "run.gif") as gif:
        assert (np.array(gif.convert("L"))[:, -1] < 250).any() == rail
