"""SigLIP 2 as a judge of how well a phrase fits each patch of a picture, or any mask in it, from one encoding."""

import hashlib
import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from torch.nn import functional
from transformers import AutoTokenizer, SiglipModel

from splatscout_ros.geometry.arrays import Bools, Bytes, Floats
from splatscout_ros.perception.crop import Crop, Mask
from splatscout_ros.perception.models import Kept, inference, load_pretrained
from splatscout_ros.settings.grounding import EmbeddedSettings

TEMPLATE = "a photo of a {}."
TEXT_LENGTH = 64  # tokens: SigLIP was trained on text padded to this, and reads the last position
TEXT_MEGABYTES = 20
BACKDROP = 170  # grey


@dataclass(frozen=True, eq=False)
class Features:
    """One encoding, kept as the pooling head needs it."""

    patches: Floats
    """(rows, columns, D) each patch pooled alone."""
    attention: torch.Tensor
    """(heads, T) how much the head attends to each patch, as logits."""
    values: torch.Tensor
    """(T, D)."""


class Vision:
    """Every vector it returns is scaled so that a picture's, times a text's, is the model's logit less its bias."""

    def __init__(self, model: Any, tokenizer: Any, device: str, cache_megabytes: float) -> None:
        self._model, self._tokenizer, self._device = model.to(device).eval(), tokenizer, device
        self._head = model.vision_model.head
        self._pictures = Kept[Features](cache_megabytes, lambda kept: kept.patches.nbytes + kept.values.nbytes)
        self._texts = Kept[Floats](TEXT_MEGABYTES, lambda vector: vector.nbytes)

    @classmethod
    def load(cls, settings: EmbeddedSettings, device: str) -> "Vision":
        model, tokenizer = load_pretrained(SiglipModel, settings.model), load_pretrained(AutoTokenizer, settings.model)
        return cls(model, tokenizer, device, settings.cache_megabytes)

    @property
    def encodings(self) -> int:
        return self._pictures.computed

    def texts(self, phrases: Sequence[str]) -> Floats:
        """(P, D)."""
        new = [phrase for phrase in dict.fromkeys(phrases) if phrase not in self._texts]
        vectors = dict(zip(new, self._encode_texts(new), strict=True)) if new else {}
        return np.array([self._texts.get(phrase, lambda: vectors[phrase]) for phrase in phrases])  # noqa: B023

    def vocabulary(self, phrases: Sequence[str]) -> Floats:
        """As `texts`, for a long fixed list. It takes many seconds, so it is kept on disk."""
        fingerprint = self._model.text_model.head.bias.detach().cpu().numpy().tobytes()
        name = hashlib.sha256(repr([TEMPLATE, *phrases]).encode() + fingerprint).hexdigest()[:16]
        path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / f"splatscout/words-{name}.safetensors"
        try:
            return load_file(path)["vectors"]
        except (OSError, SafetensorError):
            vectors = self._encode_texts(phrases)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            save_file({"vectors": vectors}, path)
        except (OSError, SafetensorError):
            pass  # a read-only home costs only time
        return vectors

    def features(self, crop: Crop, patches: int) -> Features:
        """The crop, seen as about so many patches."""
        return self._pictures.get((crop.content, patches), lambda: self._encode_picture(self._pixels(crop, patches)))

    def cut_out(self, mask: Mask, patches: int) -> Floats:
        """(D,) a mask's thing alone. The rest is faded out, since patches take on their neighbours' meaning."""

        def encode() -> Features:
            pixels = self._pixels(mask.crop, patches)
            keep = cv2.resize(cv2.dilate(mask.pixels.astype(np.float32), None), pixels.shape[1::-1])[..., None]
            faded = 0.25 * cv2.blur(pixels, (41, 41)) + 0.75 * BACKDROP
            return self._encode_picture((keep * pixels + (1 - keep) * faded).astype(np.uint8))

        features = self._pictures.get((mask.crop.content, patches, zlib.crc32(mask.pixels.tobytes())), encode)
        return self.regions(features, [np.ones(mask.pixels.shape, bool)])[0]

    def regions(self, features: Features, masks: Sequence[Bools]) -> Floats:
        """(M, D): the picture with the pooling head's attention confined to each of its masks."""
        grid = features.patches.shape[1::-1]
        shares = np.array([cv2.resize(mask.astype(np.float32), grid, interpolation=cv2.INTER_AREA) for mask in masks])
        with inference(self._device):
            confined = torch.from_numpy(shares.reshape(len(masks), 1, -1) ** 2 + 1e-12).to(self._device).log()
            weights = (features.attention + confined).softmax(dim=-1)
            values = features.values.view(len(features.values), len(features.attention), -1)
            return self._finish(torch.einsum("mht,thd->mhd", weights, values).flatten(1))

    def _encode_texts(self, phrases: Sequence[str]) -> Floats:
        texts = [TEMPLATE.format(phrase) for phrase in phrases]
        ids = self._tokenizer(texts, padding="max_length", max_length=TEXT_LENGTH, truncation=True)["input_ids"]
        with inference(self._device):
            batches = torch.tensor(ids, device=self._device).split(32)
            vectors = torch.cat([self._model.text_model(input_ids=batch).pooler_output for batch in batches])
            return functional.normalize(vectors.float(), dim=-1).cpu().numpy()

    def _pixels(self, crop: Crop, patches: int) -> Bytes:
        columns = max(round((patches * crop.sides[0] / crop.sides[1]) ** 0.5), 1)
        side = self._model.vision_model.embeddings.patch_size
        return crop.color((columns * side, max(round(patches / columns), 1) * side))

    def _encode_picture(self, picture: Bytes) -> Features:
        tower, attention = self._model.vision_model, self._head.attention
        rows, columns = (side // tower.embeddings.patch_size for side in picture.shape[:2])
        with inference(self._device):
            pixels = torch.from_numpy(picture).to(self._device) / 127.5 - 1
            embedded = tower.embeddings(pixels.permute(2, 0, 1)[None], interpolate_pos_encoding=True)
            tokens = tower.post_layernorm(tower.encoder(inputs_embeds=embedded).last_hidden_state)[0]
            projections = zip(attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3), strict=True)
            inputs = self._head.probe[0], tokens, tokens
            query, keys, values = (functional.linear(x, *each) for x, each in zip(inputs, projections, strict=True))
            logits = (query * keys).view(len(keys), attention.num_heads, -1).sum(dim=-1).T / attention.head_dim**0.5
            return Features(self._finish(values).reshape(rows, columns, -1), logits.float(), values.float())

    def _finish(self, pooled: torch.Tensor) -> Floats:
        """The rest of the pooling head, after its attention."""
        pooled = self._head.attention.out_proj(pooled)
        pooled = (pooled + self._head.mlp(self._head.layernorm(pooled))).float()
        return (functional.normalize(pooled, dim=-1) * self._model.logit_scale.exp()).cpu().numpy()
