"""The renderer, the Segmenter, the Lifter and the policy that the settings ask for, each loaded when first used."""

from functools import cached_property

from splatscout_ros.errors import BadInputError
from splatscout_ros.grounding.policy import Policy
from splatscout_ros.perception.lifter import Lifter, lift
from splatscout_ros.perception.models import load_pretrained, torch_device
from splatscout_ros.perception.segmenter import Segmenter
from splatscout_ros.settings import Settings
from splatscout_ros.splats.backends import choose_renderer
from splatscout_ros.splats.renderer import Renderer


class Toolkit:
    """Assign to an attribute to use another implementation. Several `Scout`s may share one, a goal at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.lifter: Lifter = lift

    @cached_property
    def renderer(self) -> Renderer:
        return choose_renderer(self._settings.compute.device)

    @cached_property
    def segmenter(self) -> Segmenter:
        from transformers import AutoConfig

        settings, device = self._settings.segmenter, torch_device(self._settings.compute.device)
        kind = load_pretrained(AutoConfig, settings.model).model_type
        if kind in ("sam2", "sam2_video"):
            from splatscout_ros.perception.sam import Sam2Segmenter

            return Sam2Segmenter.load(settings, device)
        if kind == "sam3_video":  # the whole of SAM 3: its detector and its tracker
            from splatscout_ros.perception.sam3 import Sam3Segmenter

            return Sam3Segmenter.load(settings, device)
        raise BadInputError(f"segmenter.model: {settings.model} is of the type '{kind}', not SAM 2.1 or a whole SAM 3")

    @cached_property
    def policy(self) -> Policy:
        if self._settings.vlm.model or self._settings.vlm.base_url:
            from splatscout_ros.grounding.chat.policy import ChatPolicy

            return ChatPolicy(self._settings.vlm)
        from splatscout_ros.grounding.embedded.policy import EmbeddedPolicy

        return EmbeddedPolicy.load(self._settings.embedded, torch_device(self._settings.compute.device))
