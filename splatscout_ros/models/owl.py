"""OWL-ViT and OWLv2 as a `Detector` and a `RegionEncoder`, through transformers."""

import zlib
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from cachetools import LRUCache
from torch.nn import functional
from transformers import AutoModelForZeroShotObjectDetection, AutoTokenizer
from transformers.image_transforms import center_to_corners_format
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from splatscout_ros.geometry.arrays import Bytes, Floats
from splatscout_ros.models.detector import Detections
from splatscout_ros.models.loading import inference, load_pretrained, load_weights, round_matrices

MODEL_TYPES = "owlvit", "owlv2"
TEMPLATE = "a photo of a {}"
CLOSE_UP = 2 / 3  # of the model's own side, at which `detect` sees an image
KEPT_IMAGES = 256
KEPT_PHRASES = 4096


class Owl:
    def __init__(self, name: str, model: Any, tokenizer: Any, device: str) -> None:
        self.name, self._tokenizer, self._device = name, tokenizer, device
        self._model = model.to(device).eval()
        round_matrices(next(model.children()), device)
        self._close_ups: LRUCache[int, np.ndarray] = LRUCache(KEPT_IMAGES)
        self._queries: LRUCache[str, Floats] = LRUCache(KEPT_PHRASES)

    @classmethod
    def load(cls, name: str, device: str) -> "Owl":
        model = load_weights(AutoModelForZeroShotObjectDetection, name)
        return cls(name, model, load_pretrained(AutoTokenizer, name), device)

    def detect(self, image: Bytes, phrase: str) -> Detections:
        if (key := zlib.crc32(image.tobytes())) not in self._close_ups:
            self._close_ups[key] = self.regions(image, CLOSE_UP)
        regions = self._close_ups[key].astype(np.float32)
        return Detections(regions[:, :4], regions[:, 4:] @ self.queries([phrase])[0])

    def regions(self, image: Bytes, scale: float = 1.0) -> np.ndarray:
        model, head = self._model, self._model.class_head
        size = [count * model.config.vision_config.patch_size for count in self._patches(image.shape[:2], scale)[::-1]]
        image = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC if size[0] > image.shape[1] else cv2.INTER_AREA)
        pixels = ((image / 255 - OPENAI_CLIP_MEAN) / OPENAI_CLIP_STD).astype(np.float32).transpose(2, 0, 1)[None]
        with inference(self._device):
            grid = model.image_embedder(torch.from_numpy(pixels).to(self._device), interpolate_pos_encoding=True)[0]
        with torch.inference_mode():  # in float32: bfloat16 would round a box by several pixels
            features = grid.float().flatten(1, 2)
            boxes = center_to_corners_format(model.box_predictor(features, grid, interpolate_pos_encoding=True))
            embeddings = torch.cat([functional.normalize(head.dense0(features), dim=-1), head.logit_shift(features)], 2)
            embeddings *= head.elu(head.logit_scale(features)) + 1
            return torch.cat([boxes.clamp(0, 1), embeddings], 2)[0].half().cpu().numpy()

    def _patches(self, shape: tuple[int, ...], scale: float) -> list[int]:
        """Rows and columns. The image keeps its proportions."""
        config = self._model.config.vision_config
        return [max(round(side * scale * config.image_size / config.patch_size / max(shape)), 1) for side in shape]

    def queries(self, phrases: Sequence[str]) -> Floats:
        if new := [phrase for phrase in phrases if phrase not in self._queries]:
            length = self._model.config.text_config.max_position_embeddings
            texts = [TEMPLATE.format(phrase) for phrase in new]
            tokens = self._tokenizer(texts, padding=True, max_length=length, truncation=True, return_tensors="pt")
            with inference(self._device):
                vectors = next(self._model.children()).get_text_features(**tokens.to(self._device)).pooler_output
                vectors = functional.pad(functional.normalize(vectors.float(), dim=-1), (0, 1), value=1)
            self._queries.update(zip(new, vectors.cpu().numpy(), strict=True))
        return np.array([self._queries[phrase] for phrase in phrases])
