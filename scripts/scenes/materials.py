"""How surfaces look."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from .assets import asset_path

TEXTURE_SIDE_PX = 512


@dataclass(frozen=True)
class Material:
    """The look of one surface."""

    colour: tuple[float, float, float] = (1.0, 1.0, 1.0)
    """RGB from 0 to 1; it multiplies the texture."""
    texture: str | Callable[[], Image.Image] | None = None
    """An asset's name, or a function that paints the picture."""
    tile_m: float = 0.6
    """The distance after which the texture repeats."""
    mirrored: bool = False
    """Whether to repeat the texture by reflection, because its edges do not meet."""
    gloss: float = 0.1
    """Strength of highlights, from 0 to 1."""
    metallic: bool = False
    """Whether curved faces show the light and dark bands of polished metal."""
    glowing: bool = False
    """Whether it gives light of its own and so takes no shade."""
    depthless: bool = False
    """Whether the simulated depth camera gets no return from it."""

    def image(self) -> Image.Image:
        """Give the texture as a square RGB picture, white where there is none."""
        if self.texture is None:
            return Image.new("RGB", (1, 1), "white")
        source = self.texture
        picture = Image.open(asset_path(source)) if isinstance(source, str) else source()
        if self.mirrored:
            pixels = np.asarray(picture.convert("RGB"))
            picture = Image.fromarray(np.pad(pixels, ((0, picture.height), (0, picture.width), (0, 0)), "symmetric"))
        return picture.convert("RGB").resize((TEXTURE_SIDE_PX, TEXTURE_SIDE_PX))


def paint(red: float, green: float, blue: float) -> Material:
    """Make a matt colour."""
    return Material((red, green, blue))


def enamel(red: float, green: float, blue: float) -> Material:
    """Make a glossy colour."""
    return Material((red, green, blue), gloss=0.6)


WHITE = paint(0.93, 0.93, 0.91)
GREY = paint(0.5, 0.51, 0.53)
CHARCOAL = paint(0.2, 0.2, 0.22)
BLACK = Material((0.09, 0.09, 0.1), gloss=0.3)
DEPTHLESS_BLACK = Material((0.04, 0.04, 0.04), gloss=0.05, depthless=True)
DARK_GLASS = enamel(0.08, 0.09, 0.11)
PORCELAIN = enamel(0.95, 0.95, 0.94)
RED = enamel(0.8, 0.1, 0.09)
BLUE = enamel(0.12, 0.3, 0.75)
GREEN = enamel(0.12, 0.52, 0.25)
YELLOW = enamel(0.96, 0.78, 0.12)
LIGHT = Material((1.0, 0.98, 0.92), glowing=True)
CHROME = Material((0.76, 0.77, 0.8), gloss=0.8, metallic=True)
BRASS = Material((0.82, 0.63, 0.26), gloss=0.7, metallic=True)
STEEL = Material(texture="robosuite:textures/steel-brushed.png", tile_m=0.16, mirrored=True, gloss=0.4, metallic=True)

BAMBOO = Material(texture="gymnasium-robotics:textures/wood1.png", tile_m=0.8)
WALL_TILES = Material(texture="gymnasium-robotics:textures/white_marble_tile.png", tile_m=0.3)
STONE_TILES = Material(texture="gymnasium-robotics:textures/white_marble_tile2.png", tile_m=0.8)
PINE = Material(texture="robosuite:textures/light-wood.png", tile_m=1.0, mirrored=True)
WALNUT = Material(texture="robosuite:textures/dark-wood.png", tile_m=1.2, mirrored=True)
PLANKS = Material(texture="robosuite:textures/wood-varnished-panels.png", tile_m=1.4)
LAMINATE = Material(texture="robosuite:textures/light-gray-floor-tile.png", tile_m=1.2)
CREAM_PLASTER = Material((0.95, 0.93, 0.9), texture="robosuite:textures/cream-plaster.png", tile_m=1.0, gloss=0.0)
GREY_PLASTER = Material(texture="robosuite:textures/light-gray-plaster.png", gloss=0.0)
BRICKS = Material(texture="robosuite:textures/white-bricks.png", tile_m=0.9, gloss=0.0)
FELT = Material(texture="robosuite:textures/gray-felt.png", tile_m=0.3, gloss=0.0)
CLAY = Material(texture="robosuite:textures/clay.png", tile_m=0.3, gloss=0.0)
SOIL = Material(texture="robosuite:textures/dirt.png", tile_m=0.2, gloss=0.0)
