"""Gradient steps on a network's weights."""

from collections.abc import Sequence

import numpy as np
import torch
from pytorch_optimizer import SOAP

Arrays = Sequence[np.ndarray | torch.Tensor]
_WARM_UP, _LENGTH_MEMORY = 50, 20  # [updates]


def forward(weights: Sequence[torch.Tensor], value: torch.Tensor) -> torch.Tensor:
    """A network's layers in torch, for gradients that need no loop through time."""
    for k in range(0, len(weights), 2):
        value = torch.nn.functional.linear(value.tanh() if k else value, *weights[k : k + 2])
    return value


class Optimiser:
    """SOAP, which is Adam in the eigenbasis of each layer's gradients.

    The rate goes in a straight line between the two `rates`, after a short warm-up.
    A gradient is shortened to twice the usual length, and ignored if it is not finite.
    """

    def __init__(self, weights: Arrays, rates: tuple[float, float], updates: int) -> None:
        torch.set_num_threads(1)  # its idle threads would spin on the cores that kernels need
        self._tensors = [torch.as_tensor(array) for array in weights]
        self._soap = SOAP(
            self._tensors, rates[0], betas=(0.9, 0.99), weight_decay=0.0, precondition_frequency=20
        )
        self._rates, self._updates, self._done = rates, updates, 0
        self._usual_length = 0.0

    def step(self, gradient: Arrays) -> None:
        """Changes the weights in place."""
        self._done += 1
        parts = [torch.as_tensor(part) for part in gradient]
        length = float(torch.cat([part.flatten() for part in parts]).norm())
        if not 0 < length < np.inf:
            return
        allowed = min(length, 2 * self._usual_length or length)
        usual = self._usual_length or allowed
        self._usual_length = usual + (allowed - usual) / _LENGTH_MEMORY
        rate = np.interp(self._done, [0, self._updates], self._rates)
        self._soap.param_groups[0]["lr"] = float(rate) * min(1, self._done / _WARM_UP)
        for tensor, part in zip(self._tensors, parts, strict=True):
            tensor.grad = part * (allowed / length)
        self._soap.step()
