"""What a chat model has been shown: its images and its instances, each by a short name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from splatscout_ros.geometry.arrays import Bytes
from splatscout_ros.geometry.box import Box
from splatscout_ros.grounding.chat.boxes import Convention
from splatscout_ros.grounding.context import Context
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.objects.identity import is_same_thing
from splatscout_ros.perception import overlays
from splatscout_ros.perception.describe import geometry_fault
from splatscout_ros.perception.instance import Instance
from splatscout_ros.perception.workers import each_at_once
from splatscout_ros.tools.region import Region

IN_ONE_TILE = 0.7  # share of a box
SCOPE_VIEWS = 4


class MisuseError(Exception):
    """A call that cannot be carried out. The model is told why."""


@dataclass(frozen=True, eq=False)
class Image:
    name: str
    pixels: Bytes
    tiles: Sequence[tuple[Box, Crop]]
    """Where in the image each crop is."""


@dataclass
class Reply:
    text: str = ""
    images: list[Image] = field(default_factory=list)
    made: list[str] = field(default_factory=list)
    """The names of the new instances."""

    def add(self, line: str, image: Image | None = None) -> None:
        self.text = f"{self.text}\n{line}".strip()
        self.images += [image] if image else []


class ToolState:
    def __init__(self, context: Context, convention: Convention, picture_side: int) -> None:
        self.budget, self.tools = context.budget, context.tools
        self.scope = context.scope
        self.side = picture_side
        self.instances: dict[str, Instance] = {}
        self.inspected: set[str] = set()
        """The instances that were in a request before the present reply."""
        self.frames: list[Keyframe] = []
        """The keyframes that have been shown, whole or in part. The first is F1."""
        self.surveyed: list[Keyframe] = []
        self._convention = convention
        self._images: dict[str, Image] = {}

    def frame_name(self, keyframe: Keyframe) -> str:
        if keyframe not in self.frames:
            self.frames.append(keyframe)
        return f"F{self.frames.index(keyframe) + 1}"

    def frame(self, name: str) -> Keyframe:
        return named({self.frame_name(keyframe): keyframe for keyframe in self.frames}, name, "frame")

    def instance(self, name: str) -> Instance:
        return named(self.instances, name, "instance")

    def show(self, tiles: Sequence[tuple[Bytes, Crop]], columns: int = 2) -> Image:
        """Lay out drawn crops as the next image, each captioned with the image's name and its frame's."""
        name = f"P{len(self._images) + 1}"
        drawn = [overlays.captioned(tile, f"{name} {self.frame_name(crop.keyframe)}") for tile, crop in tiles]
        page, boxes = overlays.sheet(drawn, columns)
        self._images[name] = Image(name, page, [(box, crop) for box, (_, crop) in zip(boxes, tiles, strict=True)])
        return self._images[name]

    def show_crops(self, crops: Sequence[Crop]) -> Image:
        side = self.side * 3 // 4 if len(crops) == 1 else (self.side - overlays.GAP) // 2
        return self.show(each_at_once(lambda crop: (overlays.fitted(crop, side), crop), crops))

    def locate(self, name: str, numbers: Sequence[float]) -> Region:
        """The keyframe and the pixels of a box that the model drew on an image."""
        image = named(self._images, name, "image")
        box = self._convention.to_pixels(numbers, Box(0, 0, *image.pixels.shape[1::-1]))
        tile, crop = max(image.tiles, key=lambda entry: entry[0].intersection(box).area)
        if not box.area or tile.intersection(box).area < IN_ONE_TILE * box.area:
            raise MisuseError(f"the box must lie within one tile of {name}, as {self._convention.wording}")
        return Region(crop.keyframe, crop.to_keyframe(tile.intersection(box).mapped(tile, crop.camera.intrinsics.box)))

    def present(self, instance: Instance, reply: Reply, sources: Sequence[Instance] = ()) -> None:
        """Name a new instance, perhaps made from `sources`, and add its figures and its image to `reply`."""
        if instance.is_empty:
            reply.add(
                f"'{instance.label}': the map holds no surface there. Try a closer view, or report poor_geometry."
            )
            return
        name = f"I{len(self.instances) + 1}"
        twins = [
            other_name
            for other_name, other in self.instances.items()
            if other not in sources and is_same_thing(instance, other)
        ]
        self.instances[name] = instance
        reply.made.append(name)
        image = self.show(overlays.evidence_tiles(instance, self.side // 3), columns=3)
        size = " x ".join(f"{side * 100:.0f}" for side in instance.bounds[1] - instance.bounds[0])
        x, y, z = instance.centre
        notes = [
            f"{name} '{instance.label}', shown in {image.name}: centre x {x:.2f}, y {y:.2f}, z {z:.2f} m (z is up)",
            f"{size} cm along x, y and z",
            f"{len(instance.masks)} views, agreement {instance.agreements.mean():.2f}",
            "no depth, so it was shaped from its outlines"
            if instance.is_carved
            else f"depth support {instance.depth_support:.2f}",
        ]
        notes += [f"much the same surface as {', '.join(twins)}"] if twins else []
        notes += [f"UNUSABLE as an answer: {fault}"] if (fault := geometry_fault(instance)) else []
        notes += [f"UNUSABLE as an answer: {fault}"] if (fault := self.scope_fault(instance)) else []
        reply.add("; ".join(notes) + ".", image)

    def scope_fault(self, instance: Instance) -> str:
        return "it is not in the marked place" if self.scope and not self.scope.holds(instance.points) else ""

    def show_scope(self, reply: Reply) -> None:
        """Add close views of the place that the goal is confined to, if it has one."""
        if self.scope and (views := self.tools.views_of(self.scope.surface, SCOPE_VIEWS)):
            tiles = []
            for keyframe, box in views:
                crop = Crop.around(keyframe, box)
                tile = overlays.fitted(crop, (self.side - overlays.GAP) // 2)
                marked = box.mapped(crop.box, Box(0, 0, *tile.shape[1::-1]))
                tiles.append((overlays.boxed(tile, marked), crop))
            image = self.show(tiles)
            reply.add(
                f"The user has pointed at the place that is boxed in {image.name}. Only things there count.", image
            )


def named[T](things: Mapping[str, T], name: str, kind: str) -> T:
    if name.strip().upper() not in things:
        raise MisuseError(f"there is no {kind} '{name}'; so far there are: {', '.join(things) or 'none'}")
    return things[name.strip().upper()]
