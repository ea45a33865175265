"""Ground-truth oracles, which stand in for a model so that the rest can be measured alone. Never in the product.

True boxes need no class of their own: they go to the product's `OperatorPolicy`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from splatscout_ros.evaluation.case import Case, Query
from splatscout_ros.geometry.box import Box
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.models.mask import Mask
from splatscout_ros.models.segmenter import Prompt


@dataclass(frozen=True)
class TrueMasks:
    """A `Segmenter` that offers, whatever the prompt, the true mask of each of a query's targets."""

    case: Case
    query: Query

    def segment(self, crop: Crop, prompts: Sequence[Prompt]) -> list[list[Mask]]:
        masks = [Mask(crop, pixels) for pixels in self.case.true_masks(self.query, crop)]
        return [masks for _ in prompts]

    def find(self, crop: Crop, noun: str, example: Box | None = None) -> list[Mask]:
        return []
