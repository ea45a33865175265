"""Settings of photometric training, which needs an NVIDIA GPU."""

from pydantic import Field

from splatscout_ros.settings.section import Section


class TrainingSettings(Section):
    seconds: float = Field(default=180.0, gt=0, le=86_400)
    """Time for which `splatscout map` trains Gaussians from points, in seconds."""
    live: bool = False
    """Refine the map in the background whenever its keyframes have changed and no goal is running."""
    round_seconds: float = Field(default=20.0, gt=0, le=3600)
    """Training time of each such round, in seconds."""
