"""From all trials so far to the next policy, in two variants.

Each gives the new policy, and the cost of a step that its model predicts. Each reports
up to `outline.settings.updates` steps of progress.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.optim import LBFGS

from doi_train.pilco import gaussian_process, moments
from doi_train.pilco.outline import Outline, Trial
from doi_train.pilco.particles import Particles
from doi_train.pilco.planning import demonstrations
from doi_train.pilco.radial import RadialPolicy
from doi_train.pilco.sparse_model import SparseModel
from doi_train.pilco.stepping import Stepper
from doi_train.progress import Progress

_CANDIDATES, _PARTICLES, _JUDGES = 4, 32, 512
_RATE = 0.003
_UPDATES_AN_EVALUATION = 20  # moment matching is that much dearer than particles, and more
_PROMISING, _WIDENINGS = 0.5, (4, 2, 1)


def fast(
    outline: Outline,
    trials: Sequence[Trial],
    previous: RadialPolicy | None,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[RadialPolicy, float]:
    """A sparse structured model and particles.

    The previous policy and some new guesses each get a short descent, and the best a long one.
    """
    model, half = SparseModel.fit(outline, trials), outline.settings.updates // 2
    particles = Particles(model, rng)

    def descended(start: RadialPolicy, count: int) -> tuple[RadialPolicy, float]:
        policy = RadialPolicy.of(*start.tensors)
        optimiser = policy.optimiser(_RATE, count)
        for _ in range(count):
            policy.descend(optimiser, particles.cost(policy, outline.starts(rng, _PARTICLES)))
            progress(1)
        with torch.no_grad():
            return policy, float(particles.cost(policy, outline.starts(rng, _JUDGES)))

    guesses = [previous] if previous else []
    for states, actions in demonstrations(Stepper(model), rng, _CANDIDATES - len(guesses)):
        guesses.append(RadialPolicy.imitating(outline, states, actions, rng, half // 3))
    best = min((descended(guess, half // _CANDIDATES) for guess in guesses), key=lambda r: r[1])
    return min(best, descended(best[0], half), key=lambda r: r[1])


def classic(
    outline: Outline,
    trials: Sequence[Trial],
    previous: RadialPolicy | None,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[RadialPolicy, float]:
    """As published: the squared-exponential kernel, moment matching and quasi-Newton descent.

    Descent from the previous policy alone can stay in a poor optimum for good. So while that
    promises little, a new one competes, which descends on a cost that narrows to the true one.
    """
    model, starts = gaussian_process.fit_steps(outline, trials), outline.starts(rng, 4096)
    covariance = np.atleast_2d(np.cov(starts.T))
    start = moments.Gaussian(torch.from_numpy(starts.mean(0)), torch.from_numpy(covariance))
    evaluations = max(6, outline.settings.updates // _UPDATES_AN_EVALUATION)

    def descended(first: RadialPolicy, widening: float, most: int) -> tuple[RadialPolicy, float]:
        policy, best = RadialPolicy.of(*first.tensors), (first, 1.0)
        wide = outline.widened(widening)

        def closure() -> Tensor:
            nonlocal best
            cost = moments.trial_cost(wide, model, policy, start)
            gradients = torch.autograd.grad(cost, policy.tensors)
            for tensor, gradient in zip(policy.tensors, gradients, strict=True):
                tensor.grad = gradient.nan_to_num(0, 0, 0).contiguous()
            if cost < best[1]:
                best = RadialPolicy.of(*policy.tensors), cost.item()
            progress(_UPDATES_AN_EVALUATION // 2)
            return cost.detach().nan_to_num(2.0)

        search = LBFGS(policy.tensors, max_iter=most, max_eval=most, line_search_fn="strong_wolfe")
        search.step(closure)
        return best

    found = [descended(previous, 1, evaluations)] if previous else []
    if not found or found[0][1] > _PROMISING:
        fresh = RadialPolicy.random(outline, np.concatenate([t.states for t in trials]), rng), 1.0
        for widening in _WIDENINGS:
            fresh = descended(fresh[0], widening, evaluations // len(_WIDENINGS))
        found.append(fresh)
    return min(found, key=lambda result: result[1])


VARIANTS = {"fast": fast, "classic": classic}
