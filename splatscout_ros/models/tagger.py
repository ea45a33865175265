"""Tags each word of a sentence: small trained heads on a frozen text encoder, through transformers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn
from transformers import AutoModel, AutoTokenizer

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.models.loading import load_pretrained, load_weights

LAYERS = 2, 4, 6  # of the encoder, which the head reads
HEADS = 3  # each trained alone. Where one errs, their mean is in doubt
WIDTH = 64
DROPOUT = 0.25


class WordEncoder:
    """It runs on the CPU, where a sentence takes some milliseconds."""

    def __init__(self, name: str) -> None:
        self._model: Any = load_weights(AutoModel, name).eval()
        self._tokenizer = load_pretrained(AutoTokenizer, name)

    @torch.no_grad()
    def __call__(self, sentences: Sequence[Sequence[str]]) -> torch.Tensor:
        """(S, N, D) for sentences of N words each: the states at each word's first token."""
        batch = self._tokenizer([*map(list, sentences)], is_split_into_words=True, padding=True, return_tensors="pt")
        states = self._model(**batch, output_hidden_states=True).hidden_states
        owners = torch.tensor([[-1 if at is None else at for at in each.word_ids] for each in batch.encodings])
        firsts = (owners[:, None] >= torch.arange(len(sentences[0]))[:, None]).int().argmax(dim=2)
        return torch.cat([states[layer] for layer in LAYERS], dim=2).take_along_dim(firsts[..., None], dim=1)


class Head(nn.Module):
    def __init__(self, features: int, tags: int) -> None:
        super().__init__()
        self.narrow = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(features, 2 * WIDTH), nn.GELU(), nn.Dropout(DROPOUT))
        self.context = nn.LSTM(2 * WIDTH, WIDTH, 2, batch_first=True, bidirectional=True, dropout=DROPOUT)
        self.tags = nn.Linear(2 * WIDTH, tags)

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        return self.tags(self.context(self.narrow(words))[0])


class Tagger:
    def __init__(self, encoder: WordEncoder, weights: Path) -> None:
        state = load_file(weights)
        sizes = state["0.narrow.1.weight"].shape[1], len(state["0.tags.bias"])
        self._encoder, self._heads = encoder, nn.ModuleList(Head(*sizes) for _ in range(HEADS)).eval()
        self._heads.load_state_dict(state)

    @torch.no_grad()
    def __call__(self, words: Sequence[str]) -> Floats:
        """(N, T) the probability of each tag."""
        states = self._encoder([words])
        return torch.cat([head(states) for head in self._heads]).softmax(dim=2).mean(dim=0).numpy()
