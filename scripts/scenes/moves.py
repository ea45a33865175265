"""What changes between a room's scan and each follow-up."""

from pathlib import Path

from .prop import Prop

SLIDE_M, TURN_DEG = 0.1, 20.0


def after_move(room: Prop, panel: str) -> Prop:
    """Give the room with one door or drawer further open."""
    part = room.only(panel)
    joint = part.pieces[0].joint
    return room.replacing(panel, part.moved_by(SLIDE_M if joint and joint.pivot is None else TURN_DEG))


def follow_up_folder(root: Path, scene_id: str, panel: str) -> Path:
    """Give the capture that shows it so."""
    return root / "moved" / scene_id / panel.replace("/", "-")
