"""Detectors that read the phrase with the image: any that transformers has a zero-shot class for, and SAM 3."""

from typing import Any

import torch
from transformers import AutoModelForZeroShotObjectDetection, AutoProcessor, Sam3Model, Sam3Processor

from splatscout_ros.geometry.arrays import Bytes
from splatscout_ros.models.detector import Detections
from splatscout_ros.models.loading import inference, load_pretrained, load_weights

LEAST_SCORE = 1e-4


class ZeroShotDetector:
    def __init__(self, model: Any, processor: Any, device: str) -> None:
        self._model, self._processor, self._device = model.to(device).eval(), processor, device

    @classmethod
    def load(cls, name: str, device: str) -> "ZeroShotDetector":
        model = load_weights(AutoModelForZeroShotObjectDetection, name)
        return cls(model, load_pretrained(AutoProcessor, name), device)

    def detect(self, image: Bytes, phrase: str) -> Detections:
        with inference(self._device):
            found = self._find(image, phrase)
            boxes = found["boxes"].float().cpu().numpy() / (image.shape[1::-1] * 2)
            return Detections(boxes.clip(0, 1), torch.logit(found["scores"].float(), LEAST_SCORE).cpu().numpy())

    def _find(self, image: Bytes, phrase: str) -> dict[str, torch.Tensor]:
        inputs = self._processor(images=image, text=[[phrase]], truncation=True, return_tensors="pt").to(self._device)
        return self._processor.post_process_grounded_object_detection(
            self._model(**inputs), threshold=LEAST_SCORE, target_sizes=[image.shape[:2]]
        )[0]


class Sam3Detector(ZeroShotDetector):
    @classmethod
    def load(cls, name: str, device: str, model: Any = None) -> "Sam3Detector":
        """`model` is the checkpoint's `Sam3Model`, if it is loaded already."""
        return cls(model or load_weights(Sam3Model, name), load_pretrained(Sam3Processor, name), device)

    def _find(self, image: Bytes, phrase: str) -> dict[str, torch.Tensor]:
        inputs = self._processor(images=image, text=phrase, return_tensors="pt").to(self._device)
        return self._processor.post_process_object_detection(self._model(**inputs), LEAST_SCORE, [image.shape[:2]])[0]
