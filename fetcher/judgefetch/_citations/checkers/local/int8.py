"""A linear layer that multiplies in 8-bit integers, on x86 processors.

torch's own dynamic quantisation gives a whole batch one scale. DeBERTa has a few tokens with very
large values, so that loses accuracy, and makes a result depend on the rest of the batch. Here each
token has its own scale.
"""

import torch
from torch import Tensor

_INPUT_STEPS = 255
# Without VNNI instructions, a processor adds two products in 16 bits. These cannot overflow that.
_WEIGHT_STEPS = 64
_TINY = 1e-8


def is_available() -> bool:
    """Whether this processor and this build of torch have the fast integer kernels."""
    has_instructions = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return has_instructions and hasattr(torch.ops.onednn, "qlinear_prepack")


class Int8Linear:
    """Computes `rows @ weight.T + bias`, nearly."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        weight = weight.float()
        self._scales = weight.abs().amax(dim=1).clamp(min=_TINY) / _WEIGHT_STEPS
        steps = (weight / self._scales[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(steps.to(torch.int8), None)
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)
        self._sums = steps.sum(dim=1) * self._scales
        self._rounding_errors = weight.sum(dim=1) - self._sums
        self._bias = bias.float()

    def __call__(self, rows: Tensor) -> Tensor:
        lowest = rows.amin(dim=1, keepdim=True)
        highest = rows.amax(dim=1, keepdim=True)
        step = (highest - lowest).clamp_(min=_TINY) / _INPUT_STEPS
        # Zero must fall on a step. Many values are near it, and would all be rounded one way.
        lowest = (lowest / step).round_() * step
        steps = (rows - lowest).div_(step).round_().clamp_(0, _INPUT_STEPS)
        product = self._multiply(steps.to(torch.uint8))
        product.mul_(step).addcmul_(lowest, self._sums)
        # The weights' rounding errors add up where a row's values are alike, as after a GELU.
        product.addcmul_(rows.mean(dim=1, keepdim=True), self._rounding_errors)
        return product.add_(self._bias)

    def _multiply(self, steps: Tensor) -> Tensor:
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            qx=steps,
            x_scale=1.0,
            x_zero_point=0,
            qw=self._packed,
            w_scale=self._scales,
            w_zero_point=self._zero_points,
            bias=None,
            output_scale=1.0,
            output_zero_point=0,
            output_dtype=torch.float32,
            post_op_name="none",
            post_op_args=[],
            post_op_algorithm="",
        )
        return product
