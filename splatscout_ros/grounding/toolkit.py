"""The renderer, the Segmenter, the Lifter and the policy that the settings ask for, each loaded when first used."""

from functools import cached_property

from splatscout_ros.grounding.policy import Policy
from splatscout_ros.perception.lifter import Lifter, lift
from splatscout_ros.perception.models import torch_device
from splatscout_ros.perception.segmenter import Segmenter
from splatscout_ros.settings import Settings
from splatscout_ros.splats.cpu import CpuRaster
from splatscout_ros.splats.renderer import Renderer


class Toolkit:
    """Assign to an attribute to use another implementation. Several `Scout`s may share one, a goal at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.lifter: Lifter = lift

    @cached_property
    def renderer(self) -> Renderer:
        return CpuRaster

    @cached_property
    def segmenter(self) -> Segmenter:
        from splatscout_ros.perception.sam import Sam2Segmenter

        return Sam2Segmenter.load(self._settings.segmenter, torch_device(self._settings.compute.device))

    @cached_property
    def policy(self) -> Policy:
        if self._settings.vlm.model or self._settings.vlm.base_url:
            from splatscout_ros.grounding.chat.policy import ChatPolicy

            return ChatPolicy(self._settings.vlm)
        from splatscout_ros.grounding.embedded.policy import EmbeddedPolicy

        return EmbeddedPolicy.load(self._settings.embedded, torch_device(self._settings.compute.device))
