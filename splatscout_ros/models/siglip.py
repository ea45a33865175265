"""SigLIP as a zero-shot classifier of regions, through transformers."""

import hashlib
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import cv2
import numpy as np
import torch
from cachetools import LRUCache
from platformdirs import user_cache_path
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file
from torch.nn import functional
from transformers import AutoTokenizer, SiglipModel

from splatscout_ros.geometry.arrays import Bools, Bytes, Floats
from splatscout_ros.models.loading import inference, load_pretrained, load_weights, round_matrices

TEMPLATE = "a photo of a {}."
TEXT_LENGTH = 64  # tokens: SigLIP was trained on text padded to this, and reads the last position
TEXT_BATCH = 32
PATCH_SHARE = 0.51  # of those it was trained on: a crop has little detail, and is named as well from half as many
KEPT_PHRASES = 4096


class Siglip:
    """An image's embedding times a text's is the model's logit, less its bias."""

    def __init__(self, model: Any, tokenizer: Any, device: str, cache_megabytes: float) -> None:
        self._model, self._tokenizer, self._device = model.to(device).eval(), tokenizer, device
        self._fingerprint = model.text_model.head.bias.detach().cpu().numpy().tobytes()
        round_matrices(model.text_model, device)
        round_matrices(model.vision_model.encoder, device)
        self._tokens: LRUCache[int, torch.Tensor] = LRUCache(max(cache_megabytes, 10) * 1e6, lambda each: each.nbytes)
        self._texts: LRUCache[str, Floats] = LRUCache(KEPT_PHRASES)

    @classmethod
    def load(cls, name: str, device: str, cache_megabytes: float) -> "Siglip":
        return cls(load_weights(SiglipModel, name), load_pretrained(AutoTokenizer, name), device, cache_megabytes)

    def texts(self, phrases: Sequence[str]) -> Floats:
        """(P, D)."""
        if new := [phrase for phrase in phrases if phrase not in self._texts]:
            self._texts.update(zip(new, self._encode_texts(new), strict=True))
        return np.array([self._texts[phrase] for phrase in phrases])

    def vocabulary(self, phrases: Sequence[str]) -> Floats:
        """As `texts`, for a long fixed list. It takes many seconds, so it is kept on disk."""
        name = hashlib.sha256(repr([TEMPLATE, *phrases]).encode() + self._fingerprint).hexdigest()[:16]
        path = user_cache_path("splatscout") / f"words-{name}.safetensors"
        with suppress(OSError, SafetensorError):
            self._texts.update(zip(phrases, load_file(path)["vectors"], strict=True))
            return self.texts(phrases)
        vectors = self.texts(phrases)
        with suppress(OSError, SafetensorError):  # a read-only home costs only time
            path.parent.mkdir(parents=True, exist_ok=True)
            save_file({"vectors": vectors}, path)
        return vectors

    def regions(self, image: Bytes, masks: Sequence[Bools]) -> Floats:
        """(M, D): an RGB image, with the pooling head's attention confined to each (H, W) mask of any size."""
        tower = self._model.vision_model
        patch, patches = tower.embeddings.patch_size, round(PATCH_SHARE * tower.embeddings.num_patches)
        columns = int(np.clip(round((patches * image.shape[1] / image.shape[0]) ** 0.5), 2, patches // 2))
        grid = columns, round(patches / columns)
        if (key := zlib.crc32(image.tobytes())) not in self._tokens:
            self._tokens[key] = self._encode_image(image, (grid[0] * patch, grid[1] * patch))
        shares = np.array([cv2.resize(mask.astype(np.float32), grid, interpolation=cv2.INTER_AREA) for mask in masks])
        head, tokens = tower.head, self._tokens[key].float()
        with torch.inference_mode():
            confined = torch.from_numpy(shares.reshape(len(masks), -1) ** 2 + 1e-12).to(self._device).log()
            probes = head.probe.expand(1, len(masks), -1)
            pooled = head.attention(probes, tokens, tokens, attn_mask=confined, need_weights=False)[0][0]
            pooled = pooled + head.mlp(head.layernorm(pooled))
            return (functional.normalize(pooled, dim=-1) * self._model.logit_scale.exp()).cpu().numpy()

    def _encode_texts(self, phrases: Sequence[str]) -> Floats:
        texts = [TEMPLATE.format(phrase) for phrase in phrases]
        ids = self._tokenizer(texts, padding="max_length", max_length=TEXT_LENGTH, truncation=True)["input_ids"]
        with inference(self._device):
            batches = torch.tensor(ids, device=self._device).split(TEXT_BATCH)
            vectors = torch.cat([self._model.text_model(input_ids=batch).pooler_output for batch in batches])
            return functional.normalize(vectors.float(), dim=-1).cpu().numpy()

    def _encode_image(self, image: Bytes, size: tuple[int, int]) -> torch.Tensor:
        """(1, T, D) its patches."""
        tower = self._model.vision_model
        image = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC if size[0] > image.shape[1] else cv2.INTER_AREA)
        with inference(self._device):
            pixels = (torch.from_numpy(image).to(self._device) / 127.5 - 1).permute(2, 0, 1)[None]
            embedded = tower.embeddings(pixels, interpolate_pos_encoding=True)
            return tower.post_layernorm(tower.encoder(inputs_embeds=embedded).last_hidden_state).half()
