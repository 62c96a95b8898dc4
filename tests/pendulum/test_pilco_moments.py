"""Moment matching against Monte Carlo, and the squared-exponential process against its formula."""

import numpy as np
import pytest
import torch

from doi_core.plants import load_plant
from doi_train.pilco import gaussian_process, moments
from doi_train.pilco.moments import Gaussian
from doi_train.pilco.outline import Outline
from doi_train.pilco.radial import RadialPolicy

SAMPLES = 100_000


def gaussian(rng, size, spread):
    root = rng.normal(0, spread / size**0.5, (size, size))
    x = Gaussian(torch.tensor(rng.normal(0, 0.5, size)), torch.tensor(root @ root.T))
    return x, x.mean + torch.tensor(rng.standard_normal((SAMPLES, size)) @ root.T)


def process(rng, inputs, outputs, count=30):
    x = torch.tensor(rng.normal(0, 1, (count, inputs)))
    y = torch.sin(x @ torch.tensor(rng.normal(0, 1, (inputs, outputs))))
    return gaussian_process.fit(x, y + torch.tensor(rng.normal(0, 0.05, y.shape))), x, y


def predict(model, inputs):
    """Means and variances, each (n, outputs), as `Expansion` defines them."""
    k = gaussian_process.kernel(inputs, model.centres, model.lengths)
    mean = (k @ model.weights[..., None])[..., 0].T
    if model.prior is None:
        return mean, torch.zeros_like(mean)
    return mean, model.prior - (k @ model.explained * k).sum(2).T


def draw(model, inputs, rng):
    mean, variance = predict(model, inputs)
    return mean + variance.sqrt() * torch.tensor(rng.standard_normal(mean.shape))


def assert_matches(matched, samples, tolerance=0.02):
    """To `tolerance` deviations. Sampling alone is off by about 0.005."""
    size = samples.std(0)
    assert ((matched.mean - samples.mean(0)) / size).abs().max() < tolerance
    assert ((matched.covariance - samples.T.cov()) / size.outer(size)).abs().max() < 1.5 * tolerance


@pytest.mark.parametrize("seed", range(3))
def test_gaussian_process_with_an_uncertain_input(seed):
    rng = np.random.default_rng(seed)
    model, (x, samples) = process(rng, 3, 2)[0], gaussian(rng, 3, 0.8)
    joint = x.joined([0, 1, 2], *moments.through_expansion(model, x))
    assert_matches(joint, torch.cat([samples, draw(model, samples, rng)], 1))


@pytest.mark.parametrize("spread", [0.05, 1.0, 3.0])
@pytest.mark.parametrize(
    ("match", "function"), [(moments.through_sines, torch.sin), (moments.through_tanh, torch.tanh)]
)
def test_sines_and_squashing(match, function, spread):
    x, samples = gaussian(np.random.default_rng(0), 3, spread)
    assert_matches(x.joined([0, 1, 2], *match(x)), torch.cat([samples, function(samples)], 1))


def test_features_and_the_saturating_cost():
    outline, rng = Outline(load_plant("pilco-double-pendulum")), np.random.default_rng(0)
    x, samples = gaussian(rng, 6, 0.7)
    assert_matches(
        moments.with_features(outline, x), torch.cat([samples, outline.features(samples)], 1)
    )
    features, samples = gaussian(rng, 8, 0.5)
    features = Gaussian(features.mean + outline.goal, features.covariance)
    sampled = 1 - torch.exp(-(samples @ outline.distance.T).square().sum(1) / 2)
    assert 0.2 < sampled.mean() < 0.9
    assert moments.expected_cost(outline, features) == pytest.approx(sampled.mean(), abs=0.004)


def test_a_whole_step_of_policy_and_model():
    """Only approximate, since the features and the command are not Gaussian."""
    outline, rng = Outline(load_plant("pilco-cart-pole")), np.random.default_rng(1)
    model, (x, samples) = process(rng, 6, 4, count=60)[0], gaussian(rng, 4, 0.15)
    policy = RadialPolicy.of(rng.normal(0, 0.5, (10, 5)), np.zeros(5), rng.normal(0, 1, (1, 10)))
    with torch.no_grad():
        features = outline.features(samples)
        ends = samples + draw(model, torch.cat([features, policy(features)], 1), rng)
        assert_matches(
            moments.step(outline, model, policy, moments.with_features(outline, x)), ends
        )


def test_few_samples_give_the_exact_posterior():
    rng = np.random.default_rng(0)
    x = torch.tensor(rng.uniform(-3, 3, (40, 2)))
    y = torch.sin(2 * x[:, :1]) * x[:, 1:] + torch.tensor(rng.normal(0, 0.1, (40, 1)))
    model, new = gaussian_process.fit(x, y), torch.tensor(rng.uniform(-4, 4, (20, 2)))

    def covariance(a, b):
        return model.prior * torch.exp(-((a[:, None] - b) / model.lengths).square().sum(2) / 2)

    # The fit does not keep its noise, but y - mean = noise · weights holds at the samples.
    own = torch.linalg.solve(covariance(x, x), predict(model, x)[0])
    noise = ((y - predict(model, x)[0]) / own).median()
    gain = torch.linalg.solve(covariance(x, x) + noise * torch.eye(40), covariance(x, new)).T
    mean, variance = predict(model, new)
    np.testing.assert_allclose(mean, gain @ y, atol=1e-2)
    np.testing.assert_allclose(
        variance[:, 0], model.prior - (gain * covariance(new, x)).sum(1), atol=1e-2
    )


def test_many_samples_give_a_sparse_process_that_ignores_an_idle_input():
    rng = np.random.default_rng(0)
    x = torch.tensor(rng.uniform(-2, 2, (600, 3)))
    y = (torch.sin(2 * x[:, 0]) * x[:, 1])[:, None]
    model = gaussian_process.fit(x[:500], y[:500] + torch.tensor(rng.normal(0, 0.05, (500, 1))))
    assert len(model.centres) < 200
    assert (predict(model, x[500:])[0] - y[500:]).std() < 0.03
    assert model.lengths[0, 2] > 10 * model.lengths[0, 0]
