"""Kitchen appliances and fittings. The large ones have their back at Y = 0."""

import numpy as np

from ..materials import BLACK, CHARCOAL, CHROME, DARK_GLASS, PORCELAIN, STEEL, WHITE, Material
from ..prop import DOWN, Joint, Prop, X, Y, Z, group, named
from ..shapes import asset, box, disc, picture, slab, tube
from .artwork import KEYPAD
from .pulls import bar_handle, dial, loop_handle

MESHES = "gymnasium-robotics:meshes"
HOB_M = 0.912
"""The height at which a pan stands on the stove."""
BURNERS = ((-0.145, -0.44), (0.145, -0.44), (-0.145, -0.17), (0.145, -0.17))
SINK_X_M, SINK_NEAR_M, SINK_FAR_M = 0.26, -0.52, -0.14
"""The hole that the sink needs in a worktop."""


def microwave() -> Prop:
    """Make a microwave oven from the asset kitchen's meshes, centred on the origin."""
    scale = (0.74, 0.76, 0.78)

    def part(material: Material, name: str) -> Prop:
        return asset(material, f"{MESHES}/{name}.stl").scaled(*scale)

    face = -0.168
    handle = loop_handle(CHROME, 0.22, 0.016, 0.036).turned(Y, 90).at(0.098, face, 0.15)
    door = part(CHARCOAL, "microdoor") + part(DARK_GLASS, "microwindow").named("window") + handle
    hinge = Joint(np.array(Z), -100.0, np.array([-0.255, face, 0]))
    keypad = picture(KEYPAD, 0.105, 0.2).at(0.19, face - 0.001, 0.07)
    body = part(PORCELAIN, "micro") + part(BLACK, "microfeet") + part(CHROME, "microbutton")
    return body + named(door=door.jointed(hinge), keypad=keypad)


def fridge() -> Prop:
    """Make a fridge with a freezer below it; `door1` is the upper door."""
    result = box(PORCELAIN, (-0.31, -0.58, 0), (0.31, -0.02, 1.75), 0.008, cell=0.05)
    hinge = Joint(np.array(Z), -100.0, np.array([-0.31, -0.65, 0]))
    handle = bar_handle(CHROME, 0.34, 0.018, 0.042).turned(Y, 90)
    for number, (low, high, grip) in enumerate(((0.7, 1.75, 0.98), (0.05, 0.688, 0.46)), 1):
        leaf = box(PORCELAIN, (-0.31, -0.65, low), (0.31, -0.586, high), 0.014)
        result += (leaf + handle.at(0.25, -0.65, grip)).jointed(hinge).named(f"door{number}")
    return result


def stove() -> Prop:
    """Make a cooker with four burners, four knobs (numbered from the left) and an oven."""
    body = box(STEEL, (-0.297, -0.57, 0), (0.297, 0, 0.885), cell=0.06)
    body += box(STEEL, (-0.297, -0.6, 0.77), (0.297, -0.57, 0.885))
    body += box(STEEL, (-0.297, -0.6, 0.03), (0.297, -0.57, 0.16))
    body += box(BLACK, (-0.297, -0.6, 0.885), (0.297, 0, 0.9), 0.004)
    coil = asset(CHARCOAL, f"{MESHES}/burnerplate.stl").scaled(0.72, 0.72, 0.72).at(z=0.011)
    burners = group((coil + disc(CHROME, 0.098, 0.003)).at(x, y, 0.9) for x, y in BURNERS)
    knobs = group(
        dial(BLACK, WHITE, 0.044, f"knob{number}").at(x, -0.6, 0.828)
        for number, x in enumerate((-0.21, -0.07, 0.07, 0.21), 1)
    )
    door = box(STEEL, (-0.297, -0.6, 0.168), (0.297, -0.572, 0.762))
    door += box(DARK_GLASS, (-0.25, -0.602, 0.22), (0.25, -0.6, 0.74)).named("window")
    door += bar_handle(CHROME, 0.46, 0.018, 0.045).at(0, -0.602, 0.69)
    hinge = Joint(np.array(X), 85.0, np.array([0, -0.6, 0.168]))
    return body + knobs + named(burners=burners, door=door.jointed(hinge))


def hood() -> Prop:
    """Make an extractor hood with its chimney."""
    canopy = box(STEEL, (-0.3, -0.48, 0), (0.3, 0, 0.07), 0.006)
    filters = box(CHARCOAL, (-0.25, -0.42, -0.003), (0.25, -0.06, 0), cell=0.06)
    return canopy + filters + box(STEEL, (-0.13, -0.26, 0.07), (0.13, 0, 0.85), cell=0.05)


def sink() -> Prop:
    """Make a steel basin that hangs from Z = 0."""
    x, near, far, low, wall, lip = SINK_X_M, SINK_NEAR_M, SINK_FAR_M, -0.16, 0.004, 0.02
    boards = [
        ((-x, near, low - wall), (x, far, low)),
        ((-x, near, low), (wall - x, far, 0)),
        ((x - wall, near, low), (x, far, 0)),
        ((-x, near, low), (x, near + wall, 0)),
        ((-x, far - wall, low), (x, far, 0)),
        ((-x - lip, near - lip, 0), (x + lip, near + wall, wall)),
        ((-x - lip, far - wall, 0), (x + lip, far + lip, wall)),
        ((-x - lip, near + wall, 0), (wall - x, far - wall, wall)),
        ((x - wall, near + wall, 0), (x + lip, far - wall, wall)),
    ]
    drain = disc(CHROME, 0.042, 0.002) + disc(BLACK, 0.026, 0.003)
    return group(box(STEEL, *corners) for corners in boards) + drain.at(0, -0.29, low)


def tap() -> Prop:
    """Make a swan-necked mixer tap with a side lever, standing on the origin."""
    angles = np.linspace(0, np.pi, 14)
    arch = np.stack([0 * angles, 0.085 * (np.cos(angles) - 1), 0.22 + 0.085 * np.sin(angles)], 1)
    spout = tube(CHROME, [(0, 0, 0.09), *arch, (0, -0.17, 0.18)], 0.012)
    hub = tube(CHROME, [(0, 0, 0.055), (0.04, 0, 0.055)], 0.016)
    lever = tube(CHROME, [(0.04, 0, 0.055), (0.13, 0, 0.055)], 0.008).as_handle(DOWN, X)
    return disc(CHROME, 0.024, 0.09) + hub + lever + spout.at(yaw=-25).named("spout")


def toaster(material: Material) -> Prop:
    """Make a two-slot toaster with its controls on the narrow face towards -Y."""
    body = slab(material, (0.16, 0.27, 0.175), 0.028).at(z=0.008) + slab(BLACK, (0.15, 0.26, 0.02))
    body += slab(CHROME, (0.105, 0.2, 0.003)).at(z=0.182)
    body += group(slab(BLACK, (0.026, 0.16, 0.002)).at(x, 0, 0.184) for x in (-0.026, 0.026))
    body += box(BLACK, (-0.004, -0.136, 0.085), (0.004, -0.13, 0.15))
    lever = box(BLACK, (-0.022, -0.16, 0.125), (0.022, -0.136, 0.14), 0.005)
    return body + lever.named("lever") + dial(CHROME, BLACK, 0.034).at(0, -0.135, 0.055)
