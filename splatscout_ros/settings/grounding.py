"""Settings of a goal and of the models that serve it."""

from typing import Literal

from pydantic import Field

from splatscout_ros.settings.section import Section


class GoalSettings(Section):
    timeout: float = Field(default=300.0, gt=0, le=86_400)
    """Time allowed for a goal, in seconds on the steady clock."""
    max_steps: int = Field(default=16, ge=1, le=200)
    """Steps allowed for a goal."""
    max_age: float = Field(default=0.0, ge=0)
    """The oldest acceptable sighting of a part, in seconds. 0 accepts any."""
    context_radius: float = Field(default=0.3, gt=0, le=5)
    """How far `scene_cloud` reaches beyond the part, in metres."""
    reuse_answers: bool = True
    """Answer a repeated question from memory, unless something new could change the answer."""
    max_query_length: int = Field(default=500, ge=1, le=100_000)
    """Longer queries are refused, in characters."""
    trace_megabytes: float = Field(default=200.0, ge=0)
    """Disk that traces may take in `$XDG_STATE_HOME/splatscout/traces`. The oldest go first, and 0 writes none."""


class SegmenterSettings(Section):
    model: str = Field(default="facebook/sam2.1-hiera-tiny", min_length=1)
    """A SAM 2.1 or SAM 3 checkpoint: its name on Hugging Face, or a local folder."""
    side: int = Field(default=512, ge=256, le=1024, multiple_of=128)
    """The size at which SAM 2.1 sees a crop, in pixels. SAM 3 has its own."""
    views: int = Field(default=6, ge=1, le=48)
    """Keyframes in which each answer is segmented."""
    cache_megabytes: float = Field(default=500.0, ge=0)
    """Memory for kept image embeddings."""


class EmbeddedSettings(Section):
    model: str = Field(default="google/siglip2-base-patch16-224", min_length=1)
    """The embedded policy's SigLIP checkpoint: its name on Hugging Face, or a local folder."""
    text_model: str = Field(default="sentence-transformers/all-MiniLM-L6-v2", min_length=1)
    """The text encoder that reads requests. The tagger is trained on this one, so name only a local copy of it."""
    detector: str = ""
    """Finds things in close crops: any zero-shot detector of transformers, or SAM 3. Empty means `index_model`."""
    index_model: str = Field(default="google/owlvit-base-patch32", min_length=1)
    """The OWL-ViT or OWLv2 checkpoint that indexes the keyframes."""
    enough_agreement: float = Field(default=0.7, ge=0, le=1)
    """The IoU among an answer's first views above which no more are segmented. 1 takes all of `segmenter.views`."""
    cache_megabytes: float = Field(default=100.0, ge=0)
    """Memory for image features kept between goals."""


class VlmSettings(Section):
    model: str = ""
    """The chat model. Empty selects the embedded policy, which sends nothing off the machine."""
    base_url: str = Field(default="", pattern=r"^(https?://[^@?\s]+)?$")
    """The address of an OpenAI-compatible server, such as `http://localhost:8000/v1`, with no key in it."""
    api_key_variable: str = "SPLATSCOUT_API_KEY"
    """The environment variable that holds the key of the server at `base_url`, if it needs one."""
    boxes: Literal["auto", "xyxy_1000", "yxyx_1000", "xyxy_pixels"] = "auto"
    """How the model writes boxes. `auto` goes by the family in its name."""
    picture_side: int = Field(default=1024, ge=448, le=2048)
    """The width of the largest image sent to it, in pixels."""
    max_pictures: int = Field(default=40, ge=1, le=500)
    """The most images in one request. Past it, the oldest are left out."""
    max_tokens: int = Field(default=150_000, ge=1000)
    """Tokens allowed for a goal, summed over its requests."""
    retries: int = Field(default=3, ge=0, le=20)
    """Further tries after a passing failure of the server, or after a reply that cannot be used."""

    @property
    def is_chat(self) -> bool:
        return bool(self.model or self.base_url)


class ComputeSettings(Section):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the models and the renderer run. `auto` takes the GPU if it works."""
