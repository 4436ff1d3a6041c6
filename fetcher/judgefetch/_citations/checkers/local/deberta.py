"""A faster forward pass for DeBERTa-v3 classifiers on a CPU.

It computes what `transformers` does, with four savings:
- The linear layers multiply in 8-bit integers.
- A batch is one long run of tokens, with no padding. Only attention sees where an input ends.
- The relative positions are projected once, and not for every batch.
- The last layer finishes only each input's first token, which is all that the classifier reads.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import gelu, linear
from transformers.models.deberta_v2.modeling_deberta_v2 import build_relative_position

from judgefetch._citations.checkers.local.int8 import Int8Linear

_V3 = {
    "model_type": "deberta-v2",
    "hidden_act": "gelu",
    "max_position_embeddings": 512,
    "max_relative_positions": -1,
    "position_biased_input": False,
    "position_buckets": 256,
    "relative_attention": True,
    "share_att_key": True,
    "type_vocab_size": 0,
}
_UNSET_IN_V3 = ("attention_head_size", "conv_kernel_size", "embedding_size")


def is_v3(config: Any) -> bool:
    """Whether the model has exactly the architecture that this module computes."""
    if any(getattr(config, key, None) != value for key, value in _V3.items()):
        return False
    if any(getattr(config, key, None) for key in _UNSET_IN_V3):
        return False
    return set(config.pos_att_type or ()) == {"c2p", "p2c"}


class FastDeberta:
    """Gives the logits of tokenised inputs. It takes over the model's layers."""

    def __init__(self, model: Any) -> None:
        model.requires_grad_(False)
        config = model.config
        encoder = model.deberta.encoder
        self._words = model.deberta.embeddings.word_embeddings  # the largest part: left as stored
        self._norm = model.deberta.embeddings.LayerNorm.float()
        self._pooler = model.pooler.float()
        self._classifier = model.classifier.float()

        layers = list(encoder.layer)
        del encoder.layer
        positions = encoder.float().get_rel_embedding()
        self._layers = [_Layer(layer, positions, config.num_attention_heads) for layer in layers]

        longest = config.max_position_embeddings
        tokens = torch.empty(longest, 1)
        distances = build_relative_position(tokens, tokens, config.position_buckets, longest)[0]
        self._buckets = (distances + config.position_buckets).clamp(0, len(positions) - 1)

    def __call__(self, inputs: Sequence[Sequence[int]]) -> Tensor:
        lengths = [len(tokens) for tokens in inputs]
        firsts = torch.tensor([0, *lengths[:-1]]).cumsum(dim=0)
        tokens = torch.tensor([token for tokens in inputs for token in tokens])
        hidden = self._norm(self._words(tokens).float())
        for layer in self._layers:
            attended = layer.attend(hidden, lengths, self._buckets)
            if layer is self._layers[-1]:
                hidden = hidden[firsts]
                attended = attended[firsts]
            hidden = layer.feed_forward(hidden, attended)
        # One at a time, since a float product's last digits depend on the size of the batch.
        return torch.cat([self._classifier(self._pooler(row[None, None])) for row in hidden])


class _Layer:
    def __init__(self, layer: Any, positions: Tensor, heads: int) -> None:
        attention = layer.attention.self
        projections = (attention.query_proj, attention.key_proj, attention.value_proj)
        self._heads = heads
        self._project = _quantised(*projections)
        self._position_queries = self._by_head(attention.query_proj, positions)
        self._position_keys = self._by_head(attention.key_proj, positions)
        self._mix = _quantised(layer.attention.output.dense)
        self._mixed_norm = layer.attention.output.LayerNorm.float()
        self._widen = _quantised(layer.intermediate.dense)
        self._narrow = _quantised(layer.output.dense)
        self._output_norm = layer.output.LayerNorm.float()

    def attend(self, hidden: Tensor, lengths: list[int], buckets: Tensor) -> Tensor:
        inputs = self._project(hidden).split(lengths)
        return torch.cat([self._attend_within(projected, buckets) for projected in inputs])

    def feed_forward(self, hidden: Tensor, attended: Tensor) -> Tensor:
        mixed = self._mixed_norm(self._mix(attended).add_(hidden))
        output: Tensor = self._output_norm(self._narrow(gelu(self._widen(mixed))).add_(mixed))
        return output

    def _attend_within(self, projected: Tensor, buckets: Tensor) -> Tensor:
        """Score each pair of tokens: content to content, to position, and position to content."""
        length = len(projected)
        queries, keys, values = projected.view(length, 3, self._heads, -1).permute(1, 2, 0, 3)
        used = slice(int(buckets[0, length - 1]), int(buckets[length - 1, 0]) + 1)
        index = (buckets[:length, :length] - used.start).expand(self._heads, length, length)
        scores = queries @ keys.mT
        scores += (queries @ self._position_keys[:, :, used]).gather(2, index)
        scores += (keys @ self._position_queries[:, :, used]).gather(2, index.mT).mT
        scores /= math.sqrt(3 * queries.shape[-1])
        return (scores.softmax(dim=-1) @ values).transpose(0, 1).reshape(length, -1)

    def _by_head(self, projection: Any, positions: Tensor) -> Tensor:
        projected = linear(positions, projection.weight.float(), projection.bias.float())
        return projected.view(len(positions), self._heads, -1).permute(1, 2, 0).contiguous()


def _quantised(*layers: Any) -> Int8Linear:
    """One layer that gives the outputs of all of them, side by side."""
    weight = torch.cat([layer.weight for layer in layers])
    bias = torch.cat([layer.bias for layer in layers])
    return Int8Linear(weight, bias)
