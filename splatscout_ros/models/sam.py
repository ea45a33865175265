"""SAM 2.1 as a `Segmenter`, through transformers. SAM 3 segments by boxes and points in the same way."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from cachetools import LRUCache
from transformers import Sam2Config, Sam2Model

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.loading import inference, load_pretrained, load_weights, round_matrices
from splatscout_ros.models.mask import Mask, iou
from splatscout_ros.models.segmenter import Prompt
from splatscout_ros.settings.grounding import SegmenterSettings
from splatscout_ros.splats.cuda.replay import Replayed

IMAGENET_MEAN, IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BATCH = 4  # crops encoded at once
STABLE = 1.0  # logits
LEVELS = 3  # feature maps that the mask decoder takes

Embedding = list[torch.Tensor]
"""Of one crop: the decoder's `LEVELS`, then whatever else a subclass keeps. Each has a batch axis."""


def embedding_cache(megabytes: float) -> LRUCache[Hashable, Embedding]:
    """An embedding larger than the cache counts as filling it, so the latest is always kept."""
    room = max(int(megabytes * 1e6), 1)
    return LRUCache(room, getsizeof=lambda levels: min(sum(level.nbytes for level in levels), room))


class Sam2Segmenter:
    mean, deviation = IMAGENET_MEAN, IMAGENET_DEVIATION

    def __init__(self, model: Any, device: str, cache_megabytes: float) -> None:
        self._model = model.to(device).eval()
        self._device = device
        round_matrices(model.vision_encoder, device)
        self._side = model.config.prompt_encoder_config.image_size
        self._encoder, self._decoder = Replayed(self._encode, device), Replayed(self._decode, device)
        self.embeddings = embedding_cache(cache_megabytes)
        self.encodings = 0
        """How many crops have been encoded."""

    @classmethod
    def load(cls, settings: SegmenterSettings, device: str) -> "Sam2Segmenter":
        # The encoder takes any size. A crop needs far fewer pixels than the whole photographs it was trained on.
        config = load_pretrained(Sam2Config, settings.model)
        config.prompt_encoder_config.image_size = settings.side
        config.vision_config.backbone_feature_sizes = [[settings.side // stride] * 2 for stride in (4, 8, 16)]
        return cls(load_weights(Sam2Model, settings.model, config=config), device, settings.cache_megabytes)

    def encode(self, crops: Sequence[Crop]) -> list[Embedding]:
        """Each crop's embedding. Those that are not kept are computed in batches."""
        found = {crop: self.embeddings[crop.content] for crop in crops if crop.content in self.embeddings}
        new = [crop for crop in dict.fromkeys(crops) if crop not in found]
        for start in range(0, len(new), BATCH):
            batch = new[start : start + BATCH]
            with inference(self._device):
                levels = self._encoder(pixels=torch.cat([self._pixels(crop) for crop in batch]))
                for row, crop in enumerate(batch):
                    found[crop] = self.embeddings[crop.content] = [level[row : row + 1].clone() for level in levels]
            self.encodings += len(batch)
        return [found[crop] for crop in crops]

    @torch.inference_mode()
    def segment(self, crop: Crop, prompts: Sequence[Prompt]) -> list[list[Mask]]:
        batches = defaultdict(list)
        for prompt in prompts:
            batches[prompt.box is None, len(prompt.points)].append(prompt)
        masks, (fine, middle, coarse) = {}, self.encode([crop])[0][:LEVELS]
        for batch in batches.values():
            output = self._decoder(fine=fine, middle=middle, coarse=coarse, **self._inputs(crop, batch))
            logits, scores = output[0].cpu().numpy(), output[1].tolist()
            for prompt, its_logits, its_scores in zip(batch, logits, scores, strict=True):
                masks[prompt] = [to_mask(crop, *pair) for pair in zip(its_logits, its_scores, strict=True)]
        return [masks[prompt] for prompt in prompts]

    def find(self, crop: Crop, noun: str, example: Box | None = None) -> list[Mask]:
        return []

    def _encode(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        return self._model.get_image_embeddings(pixels)

    def _decode(
        self, fine: torch.Tensor, middle: torch.Tensor, coarse: torch.Tensor, **prompts: torch.Tensor
    ) -> list[torch.Tensor]:
        """Logits and scores, in float32: bfloat16 would round a prompt's position by a pixel or more."""
        levels = [fine.float(), middle.float(), coarse.float()]
        output = self._model(image_embeddings=levels, multimask_output=True, **prompts)
        return [output.pred_masks[0], output.iou_scores[0]]

    def _pixels(self, crop: Crop) -> torch.Tensor:
        image = torch.from_numpy(crop.color((self._side, self._side))).to(self._device) / 255
        return ((image - image.new_tensor(self.mean)) / image.new_tensor(self.deviation)).permute(2, 0, 1)[None]

    def _inputs(self, crop: Crop, prompts: Sequence[Prompt]) -> dict[str, torch.Tensor]:
        """Prompts of one form as the model's arguments. It adds half a pixel to every position itself."""
        gain, inputs = self._side / np.array(crop.size), {}
        if prompts[0].box is not None:
            inputs["input_boxes"] = np.array([prompt.box for prompt in prompts]) * np.tile(gain, 2) - 0.5
        if len(prompts[0].points):
            inputs["input_points"] = np.array([prompt.points for prompt in prompts]) * gain - 0.5
        return {
            name: torch.tensor(value[None], dtype=torch.float32, device=self._device) for name, value in inputs.items()
        }


def to_mask(crop: Crop, logits: Floats, score: float) -> Mask:
    pixels = cv2.resize(logits, crop.size, interpolation=cv2.INTER_LINEAR) > 0
    return Mask(crop, pixels, max(score, 0.0), iou(logits > STABLE, logits > -STABLE))
