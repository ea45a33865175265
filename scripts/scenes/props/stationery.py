"""Things found in an office, standing on the origin."""

import numpy as np

from .. import materials as m
from ..materials import Material
from ..prop import Prop, X, Y, group, named
from ..shapes import ball, box, curve, disc, lathe, picture, slab, tube
from .artwork import DESKTOP, label
from .pulls import dial, loop_handle
from .tableware import vessel


def monitor() -> Prop:
    """Make a 24-inch monitor that is switched on."""
    stand = slab(m.CHARCOAL, (0.24, 0.17, 0.012), 0.005) + box(m.CHARCOAL, (-0.03, 0.02, 0.012), (0.03, 0.04, 0.3))
    case = box(m.BLACK, (-0.275, -0.005, 0.13), (0.275, 0.02, 0.46), 0.004)
    return case + named(screen=picture(DESKTOP, 0.526, 0.298).at(0, -0.0055, 0.15), stand=stand)


def _keys(material: Material, columns: int) -> Prop:
    pitch = 0.019
    key = slab(material, (0.016, 0.016, 0.004), 0.001)
    keys = (key.at((column - (columns - 1) / 2) * pitch, row * pitch) for column in range(columns) for row in range(4))
    return group(keys) + slab(material, (0.12, 0.016, 0.004), 0.001).at(y=-pitch)


def keyboard() -> Prop:
    """Make a black keyboard with grey keys."""
    return slab(m.BLACK, (0.4, 0.125, 0.014), 0.004) + _keys(m.paint(0.36, 0.36, 0.39), 20).at(0, -0.019, 0.014)


def mouse() -> Prop:
    """Make a computer mouse."""
    shell = lathe(m.PORCELAIN, curve([(1, 0), (0.88, 0.55), (0.5, 0.9), (0, 1)], 8) * 0.03).scaled(1.05, 1.9, 1.15)
    return shell + ball(m.CHARCOAL, 0.008).scaled(0.5, 1.3, 1).at(0, 0.028, 0.026)


def laptop() -> Prop:
    """Make an open laptop."""
    silver = m.enamel(0.7, 0.71, 0.74)
    base = slab(silver, (0.32, 0.22, 0.012), 0.004) + slab(m.GREY, (0.1, 0.06, 0.001)).at(0, -0.07, 0.012)
    lid = slab(silver, (0.32, 0.006, 0.21)) + picture(m.BLACK, 0.314, 0.204).at(0, -0.0035, 0.003)
    lid += picture(DESKTOP, 0.296, 0.18).at(0, -0.004, 0.018)
    keys = _keys(m.BLACK, 15).at(0, 0.015, 0.01)
    return base + named(keys=keys, screen=lid.turned(X, -15).at(0, 0.108, 0.012))


def desk_lamp(material: Material) -> Prop:
    """Make a jointed lamp that leans towards +X."""
    arm = tube(m.CHROME, [(0, 0, 0.02), (-0.06, 0, 0.25)], 0.007) + ball(m.BLACK, 0.016).at(-0.06, 0, 0.25)
    arm += tube(m.CHROME, [(-0.06, 0, 0.25), (0.11, 0, 0.43)], 0.007)
    shade = vessel(material, 0.028, 0.075, 0.12, 0.003) + ball(m.LIGHT, 0.028).at(z=0.075)
    return named(base=disc(material, 0.08, 0.022), arm=arm, shade=shade.turned(Y, 145).at(0.115, 0, 0.44))


def office_chair(cloth: Material) -> Prop:
    """Make a swivel chair with armrests on five castors."""
    spoke = tube(m.BLACK, [(0, 0, 0.12), (0.29, 0, 0.07)], 0.02, 0.015) + ball(m.CHARCOAL, 0.028).at(0.28, 0, 0.028)
    base = group(spoke.at(yaw=72 * index) for index in range(5)) + disc(m.CHROME, 0.024, 0.33).at(z=0.1)
    spine = tube(m.BLACK, curve([(0, 0.05, 0.41), (0, 0.26, 0.42), (0, 0.3, 0.55), (0, 0.305, 0.7)]), 0.018)
    post = tube(m.BLACK, [(0, 0.03, 0.44), (0, 0.03, 0.66)], 0.014)
    armrest = post + slab(m.BLACK, (0.055, 0.26, 0.025), 0.01).at(z=0.66)
    return spine + named(
        base=base,
        seat=slab(cloth, (0.48, 0.46, 0.07), 0.03).at(z=0.43),
        backrest=slab(cloth, (0.44, 0.06, 0.44), 0.028).turned(X, -6).at(0, 0.245, 0.58),
        armrest1=armrest.at(-0.25),
        armrest2=armrest.at(0.25),
    )


def books(count: int, rng: np.random.Generator) -> Prop:
    """Make a row of books that runs along +X, spines towards -Y."""
    covers = [(0.55, 0.12, 0.12), (0.13, 0.22, 0.45), (0.8, 0.7, 0.45), (0.15, 0.35, 0.25), (0.85, 0.45, 0.15)]
    row, x = Prop(), 0.0
    for _ in range(count):
        thick, tall = rng.uniform(0.022, 0.045), rng.uniform(0.19, 0.27)
        row += box(m.paint(*covers[rng.integers(len(covers))]), (x, -0.09, 0), (x + thick, 0.08, tall), cell=0.06)
        row += box(m.WHITE, (x + 0.005, -0.0905, 0.6 * tall), (x + thick - 0.005, -0.089, 0.85 * tall))
        x += thick + 0.002
    return row


def printer() -> Prop:
    """Make a laser printer with paper in its tray."""
    body = slab(m.paint(0.8, 0.8, 0.78), (0.42, 0.32, 0.17), 0.015)
    body += slab(m.CHARCOAL, (0.42, 0.32, 0.04), 0.012).at(z=0.17)
    body += box(m.BLACK, (-0.13, -0.161, 0.05), (0.13, -0.15, 0.115))
    body += picture(label("PRINT", "#9fd0e8", "navy"), 0.06, 0.03).at(0.15, -0.161, 0.125)
    tray = box(m.CHARCOAL, (-0.125, -0.29, 0.048), (0.125, -0.161, 0.056))
    tray += box(m.WHITE, (-0.105, -0.275, 0.056), (0.105, -0.161, 0.06))
    return body + tray.named("tray") + slab(m.WHITE, (0.21, 0.003, 0.14)).turned(X, -20).at(0, 0.12, 0.2)


def radio() -> Prop:
    """Make a radio with an aerial, a loudspeaker and two knobs, numbered from the left."""
    body = slab(m.enamel(0.75, 0.2, 0.12), (0.32, 0.11, 0.18), 0.014)
    body += picture(label("FM 98.5", "#f1e6c0", "black"), 0.12, 0.05).at(0.08, -0.056, 0.11)
    speaker = (disc(m.CHROME, 0.066, 0.002) + disc(m.FELT, 0.06, 0.003)).turned(X, 90).at(-0.075, -0.055, 0.09)
    knobs = group(
        dial(m.PORCELAIN, m.BLACK, 0.036, f"knob{n}").at(x, -0.055, 0.06) for n, x in ((1, 0.045), (2, 0.115))
    )
    aerial = tube(m.CHROME, [(0.12, 0.03, 0.18), (-0.02, 0.03, 0.46)], 0.003)
    return body + knobs + named(speaker=speaker, aerial=aerial)


def briefcase() -> Prop:
    """Make a leather briefcase that stands upright."""
    leather = Material((0.42, 0.22, 0.1), gloss=0.3)
    halves = group(slab(leather, (0.44, 0.055, 0.32), 0.012).at(y=y) for y in (-0.028, 0.028))
    clasps = group(slab(m.BRASS, (0.035, 0.04, 0.007)).at(x, 0, 0.318) for x in (-0.14, 0.14))
    handle = loop_handle(m.paint(0.22, 0.11, 0.05), 0.14, 0.018, 0.05).turned(X, -90).at(z=0.315)
    return halves + clasps + handle


def pen_holder() -> Prop:
    """Make a pot of pencils."""
    colours = (m.RED, m.BLUE, m.YELLOW, m.GREEN)
    pencils = (tube(c, [(-0.015, 0, 0.005), (0.04, 0, 0.17)], 0.004).at(yaw=85 * i) for i, c in enumerate(colours))
    return vessel(m.CHARCOAL, 0.038, 0.038, 0.1) + group(pencils).named("pencils")
