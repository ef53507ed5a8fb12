"""PyTorch has no sine layer. It is in a file of its own so that a saved model can name it."""

import torch


class Sine(torch.nn.Module):  # type: ignore[misc]
    def forward(self, net: torch.Tensor) -> torch.Tensor:
        return torch.sin(net)
