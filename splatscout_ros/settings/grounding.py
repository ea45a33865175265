"""Settings of a goal and of the models that serve it."""

from pydantic import Field

from splatscout_ros.settings.section import Section


class GoalSettings(Section):
    timeout: float = Field(300.0, gt=0, le=86_400)
    """Time allowed for a goal, in seconds on the steady clock."""
    max_steps: int = Field(16, ge=1, le=200)
    """Steps allowed for a goal."""
    max_age: float = Field(0.0, ge=0)
    """The oldest acceptable sighting of a part, in seconds. 0 accepts any."""
    context_radius: float = Field(0.3, gt=0, le=5)
    """How far `scene_cloud` reaches beyond the part, in metres."""


class VlmSettings(Section):
    model: str = ""
    """The chat model. Empty selects the embedded policy, which sends nothing off the machine."""
    base_url: str = ""
    """The address of an OpenAI-compatible server, such as `http://localhost:8000/v1`."""
