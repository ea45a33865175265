"""SAM 3 as a `Segmenter`, through transformers: its tracker takes one thing, and its detector finds all of a kind."""

from functools import lru_cache
from typing import Any

import torch
from transformers import AutoTokenizer, Sam3Model, Sam3TrackerModel
from transformers.models.sam3.modeling_sam3 import Sam3VisionEncoderOutput

from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.loading import inference, load_pretrained, load_weights, round_matrices
from splatscout_ros.models.mask import Mask
from splatscout_ros.models.sam import LEVELS, Sam2Segmenter, to_mask
from splatscout_ros.settings.grounding import SegmenterSettings

TEXT_TOKENS = 32
NO_NOUN = "visual"  # the word that the detector takes when it is to go by the example alone
LEAST_SCORE = 0.5
KEPT_NOUNS = 64


class Sam3Segmenter(Sam2Segmenter):
    """The two models have one backbone and a neck each, so a crop passes through the backbone once."""

    mean = deviation = (0.5, 0.5, 0.5)

    def __init__(self, tracker: Any, detector: Any, tokenizer: Any, device: str, cache_megabytes: float) -> None:
        tracker.vision_encoder.backbone = detector.vision_encoder.backbone
        round_matrices(detector.vision_encoder.backbone, device)
        round_matrices(detector.text_encoder, device)
        super().__init__(tracker, device, cache_megabytes)
        self.detector, self._tokenizer = detector.to(device).eval(), tokenizer
        self._text = lru_cache(KEPT_NOUNS)(self._read)

    @classmethod
    def load(cls, settings: SegmenterSettings, device: str) -> "Sam3Segmenter":
        tracker, detector = (load_weights(kind, settings.model) for kind in (Sam3TrackerModel, Sam3Model))
        return cls(tracker, detector, load_pretrained(AutoTokenizer, settings.model), device, settings.cache_megabytes)

    def find(self, crop: Crop, noun: str, example: Box | None = None) -> list[Mask]:
        """The likeliest comes first."""
        backbone = self.encode([crop])[0][LEVELS]
        with inference(self._device):
            levels, positions = self.detector.vision_encoder.neck(backbone)
            vision = Sam3VisionEncoderOutput(fpn_hidden_states=levels, fpn_position_encoding=positions)
            prompt = self._text(noun.strip() or NO_NOUN) | (self._example(crop, example) if example else {})
            output = self.detector(vision_embeds=vision, **prompt)
            scores, order = (output.pred_logits.float().sigmoid() * output.presence_logits.float().sigmoid())[0].sort()
            likely = scores > LEAST_SCORE
            logits = output.pred_masks[0, order[likely]].float().cpu().numpy()
        masks = [to_mask(crop, *pair) for pair in zip(logits, scores[likely].tolist(), strict=True)]
        return [mask for mask in reversed(masks) if mask.area]

    def _encode(self, pixels: torch.Tensor) -> list[torch.Tensor]:
        """The tracker's levels, then the backbone's own output.

        `get_image_embeddings` drops the latter, and adds the "no memory" vector to a fourth level that it also drops.
        Here it goes to the decoder's coarsest level, as in transformers' `Sam3VideoModel`.
        """
        tracker = self._model
        features = tracker.get_image_features(pixels, return_dict=True)
        *fine, coarse = features.fpn_hidden_states[:LEVELS]  # each (H W, batch, C)
        flat = *fine, coarse + tracker.no_memory_embedding, features.last_hidden_state.transpose(0, 1)
        sizes = *tracker.backbone_feature_sizes, tracker.backbone_feature_sizes[-1]
        return [
            level.permute(1, 2, 0).unflatten(2, size).to(coarse.dtype) for level, size in zip(flat, sizes, strict=True)
        ]

    def _read(self, noun: str) -> dict[str, Any]:
        tokens = self._tokenizer(
            noun, padding="max_length", max_length=TEXT_TOKENS, truncation=True, return_tensors="pt"
        )
        ids, mask = tokens.input_ids.to(self._device), tokens.attention_mask.to(self._device)
        return {"text_embeds": self.detector.get_text_features(ids, mask, return_dict=True), "attention_mask": mask}

    def _example(self, crop: Crop, example: Box) -> dict[str, torch.Tensor]:
        """A box as the detector takes it: centre and sides, as shares of the image."""
        box = example.mapped(crop.camera.intrinsics.box, Box(0, 0, 1, 1))
        boxes = torch.tensor([[[*box.centre, box.width, box.height]]], dtype=torch.float32, device=self._device)
        return {"input_boxes": boxes, "input_boxes_labels": boxes.new_ones((1, 1), dtype=torch.long)}
