"""The renderer, the models, the Lifter and the policy that the settings ask for, each loaded when first used."""

import uuid
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from splatscout_ros.errors import BadInputError
from splatscout_ros.grounding.policy import Policy
from splatscout_ros.models.detector import Detector
from splatscout_ros.models.loading import load_pretrained, torch_device
from splatscout_ros.models.segmenter import Segmenter
from splatscout_ros.perception.lifting.lifter import Lifter, VotingLifter
from splatscout_ros.perception.lifting.propagation import PropagationConfig
from splatscout_ros.perception.navigation.index import RegionIndex
from splatscout_ros.settings import Settings
from splatscout_ros.splats.backends import choose_renderer
from splatscout_ros.splats.renderer import Renderer

if TYPE_CHECKING:
    from splatscout_ros.models.owl import Owl


class Toolkit:
    """Assign to an attribute to use another implementation. Several `Scout`s may share one, a goal at a time."""

    edition: str
    """Changes with each such assignment, so that no earlier answer is taken for what the new tools would give."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.lifter: Lifter = VotingLifter()
        self.propagation = PropagationConfig()
        self._owl = cache(partial(_load_owl, settings.compute.device))
        vars(self)["edition"] = settings.model_dump_json(include={"segmenter", "embedded", "vlm"})

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if hasattr(self, "edition"):
            vars(self)["edition"] = uuid.uuid4().hex

    @cached_property
    def renderer(self) -> Renderer:
        return choose_renderer(self._settings.compute.device)

    @cached_property
    def segmenter(self) -> Segmenter:
        settings, device = self._settings.segmenter, torch_device(self._settings.compute.device)
        kind = _model_type(settings.model)
        if kind in ("sam2", "sam2_video"):
            from splatscout_ros.models.sam import Sam2Segmenter

            return Sam2Segmenter.load(settings, device)
        if kind == "sam3_video":  # the whole of SAM 3: its detector and its tracker
            from splatscout_ros.models.sam3 import Sam3Segmenter

            return Sam3Segmenter.load(settings, device)
        raise BadInputError(f"segmenter.model: {settings.model} is of the type '{kind}', not SAM 2.1 or a whole SAM 3")

    @cached_property
    def index(self) -> RegionIndex:
        return RegionIndex(self._owl(self._settings.embedded.index_model))

    @cached_property
    def detector(self) -> Detector:
        from splatscout_ros.models import owl, zero_shot

        settings, device = self._settings.embedded, torch_device(self._settings.compute.device)
        name = settings.detector or settings.index_model
        if (kind := _model_type(name)) in owl.MODEL_TYPES:
            return self._owl(name)
        if kind != "sam3_video":
            return zero_shot.ZeroShotDetector.load(name, device)
        loaded = getattr(self.segmenter, "detector", None) if name == self._settings.segmenter.model else None
        return zero_shot.Sam3Detector.load(name, device, loaded)

    @cached_property
    def policy(self) -> Policy:
        if self._settings.vlm.is_chat:
            from splatscout_ros.grounding.chat.policy import ChatPolicy

            return ChatPolicy(self._settings.vlm)
        from splatscout_ros.grounding.embedded.policy import EmbeddedPolicy
        from splatscout_ros.grounding.embedded.search import Searcher
        from splatscout_ros.grounding.embedded.sentence import TAGGER_WEIGHTS
        from splatscout_ros.models.siglip import Siglip
        from splatscout_ros.models.tagger import Tagger, WordEncoder

        settings, device = self._settings.embedded, torch_device(self._settings.compute.device)
        return EmbeddedPolicy(
            Tagger(WordEncoder(settings.text_model), TAGGER_WEIGHTS),
            Searcher(self.index, self.detector, Siglip.load(settings.model, device, settings.cache_megabytes)),
            settings.enough_agreement,
        )


def _model_type(name: str) -> str:
    from transformers import AutoConfig

    return str(load_pretrained(AutoConfig, name).model_type)


def _load_owl(device: str, name: str) -> "Owl":
    from splatscout_ros.models import owl

    if (kind := _model_type(name)) not in owl.MODEL_TYPES:
        raise BadInputError(f"embedded.index_model: {name} is of the type '{kind}', not OWL-ViT or OWLv2")
    return owl.Owl.load(name, torch_device(device))
