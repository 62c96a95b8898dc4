"""The radial-basis policy: u = tanh(Σ w_i exp(-½ |(φ(x) - c_i) / l|²)), with φ the features."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from doi_train.network.optimiser import Optimiser
from doi_train.pilco.outline import Outline

_BATCH = 256
_BLIND = 15.0  # a log length so great that its feature does not count


@dataclass(frozen=True)
class RadialPolicy:
    """`centres` is (bases, features), `log_lengths` (features,) and `weights` (commands, bases)."""

    centres: Tensor
    log_lengths: Tensor
    weights: Tensor

    @classmethod
    def of(cls, *arrays: np.ndarray | Tensor) -> "RadialPolicy":
        """Trainable copies of the three arrays, in single precision."""
        copies = (torch.as_tensor(array).detach().float().contiguous().clone() for array in arrays)
        return cls(*(copy.requires_grad_() for copy in copies))

    @classmethod
    def random(
        cls, outline: Outline, states: np.ndarray, rng: np.random.Generator
    ) -> "RadialPolicy":
        """Small weights, and centres near some of the `states`."""
        bases = outline.settings.bases
        centres = outline.features(torch.from_numpy(states[rng.choice(len(states), bases)])).numpy()
        centres = rng.normal(centres, 0.3)
        weights = rng.normal(0, 0.1, (len(outline.commands), bases))
        return cls.of(centres, np.where(outline.observed, 0, _BLIND), weights)

    @classmethod
    def imitating(
        cls,
        outline: Outline,
        states: np.ndarray,
        actions: np.ndarray,
        rng: np.random.Generator,
        updates: int,
    ) -> "RadialPolicy":
        """Fitted to the commands `actions` at `states`: by least squares, then by descent."""
        policy, labels = cls.random(outline, states, rng), torch.from_numpy(actions).float()
        features = outline.features(torch.from_numpy(states)).float()
        with torch.no_grad():
            design = policy.activations(features).double()
            ridge = 1e-5 * len(design) * torch.eye(design.shape[1])
            wanted = design.T @ labels.clamp(-0.95, 0.95).atanh().double()
            policy.weights.copy_(torch.linalg.solve(design.T @ design + ridge, wanted).T)
        optimiser = policy.optimiser(0.03, updates)
        for rows in rng.integers(len(features), size=(updates, _BATCH)):
            errors = policy(features[rows]) - labels[rows]
            policy.descend(optimiser, (errors.square() + 0.05**2).sqrt().mean())
        return policy

    @property
    def tensors(self) -> list[Tensor]:
        return [self.centres, self.log_lengths, self.weights]

    def layers(self) -> tuple[Tensor, Tensor, Tensor]:
        """A, b and W, for which the policy is tanh(W exp(A (φ, φ²) + b))."""
        precision = torch.exp(-2 * self.log_lengths)
        pulled = self.centres * precision
        hidden = torch.cat([pulled, (-precision / 2).expand_as(pulled)], 1)
        return hidden, -(pulled * self.centres).sum(1) / 2, self.weights

    def activations(self, features: Tensor) -> Tensor:
        hidden, bias, _ = self.layers()
        exponents = torch.cat([features, features.square()], -1).float() @ hidden.T + bias
        return exponents.clamp(min=-40).exp()  # denormal numbers are slow

    def __call__(self, features: Tensor) -> Tensor:
        return torch.tanh(self.activations(features) @ self.weights.T)

    def optimiser(self, rate: float, updates: int) -> Optimiser:
        return Optimiser([t.detach() for t in self.tensors], (rate, rate / 20), updates)

    def descend(self, optimiser: Optimiser, loss: Tensor) -> None:
        optimiser.step(torch.autograd.grad(loss, self.tensors))
