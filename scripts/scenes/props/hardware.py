"""Things found only in the held-out room, standing on the origin."""

import numpy as np

from .. import materials as m
from ..materials import Material
from ..prop import DOWN, Joint, Prop, X, Y, Z, group, named
from ..shapes import ball, box, curve, disc, lathe, picture, slab, tube
from .artwork import label
from .pulls import dial, square_handle
from .tableware import INWARDS, vessel


def laundry_machine(material: Material, display: str) -> Prop:
    """Make a front loader with a round door, a dial and a display; its back is at Y = 0."""
    face = -0.58
    body = box(material, (-0.298, face, 0.01), (0.298, -0.02, 0.85), 0.012)
    body += box(m.GREY, (-0.29, face - 0.0005, 0.708), (0.29, face, 0.712))
    rim = lathe(m.CHROME, curve([(0.215, 0), (0.205, 0.03), (0.175, 0.04), (0.15, 0.025)], 8), 48)
    glass = lathe(m.enamel(0.1, 0.14, 0.2), curve([(0.15, 0.025), (0.1, 0.04), (0, 0.048)], 8), 48)
    hinge = Joint(np.array(Z), -100.0, np.array([-0.215, face, 0]))
    return (
        body
        + dial(m.CHROME, m.BLACK, 0.06, "dial").at(0, face, 0.775)
        + named(
            door=(rim + glass).turned(X, 90).at(0, face, 0.42).jointed(hinge),
            display=picture(label(display, "#101418", "#ff9040"), 0.14, 0.06).at(0.17, face - 0.001, 0.745),
            soap_tray=box(material, (-0.27, face - 0.008, 0.73), (-0.09, face, 0.82), 0.004),
        )
    )


def toolbox(material: Material) -> Prop:
    """Make a toolbox with two latches and a handle on its lid."""
    lid = slab(material, (0.41, 0.2, 0.05), 0.012).at(z=0.123)
    lid += square_handle(m.CHARCOAL, 0.14).scaled(1, 1.3, 1.6).turned(X, -90).at(z=0.173)
    latches = group(box(m.CHROME, (x - 0.014, -0.106, 0.09), (x + 0.014, -0.095, 0.145)) for x in (-0.12, 0.12))
    return slab(material, (0.4, 0.19, 0.12), 0.005) + named(lid=lid, latches=latches)


def hammer() -> Prop:
    """Make a claw hammer that lies with its handle along +X."""
    height = 0.016
    handle = tube(m.PINE, [(0.014, 0, height), (0.3, 0, height)], 0.0105, 0.015).as_handle(DOWN, X)
    head = slab(m.CHARCOAL, (0.028, 0.05, 0.028), 0.004).at(z=0.002)
    head += tube(m.CHARCOAL, [(0, -0.025, height), (0, -0.06, height)], 0.011, 0.016)
    head += tube(m.CHARCOAL, curve([(0, 0.025, height), (0.006, 0.05, height), (0.028, 0.078, height)]), 0.012, 0.003)
    return handle + head.named("head")


def screwdriver() -> Prop:
    """Make a screwdriver that lies with its handle along +X."""
    grip = lathe(
        m.YELLOW, curve([(0.004, 0), (0.013, 0.008), (0.011, 0.028), (0.016, 0.07), (0.012, 0.105), (0, 0.11)])
    )
    blade = tube(m.CHROME, [(-0.13, 0, 0), (0, 0, 0)], 0.003, 0.004).named("blade")
    return (grip.turned(Y, 90).as_handle(DOWN, X) + blade).at(z=0.016)


def watering_can(material: Material) -> Prop:
    """Make a watering can with its spout towards -X and its handle towards +X."""
    spout = tube(material, [(-0.085, 0, 0.05), (-0.28, 0, 0.26)], 0.02, 0.011)
    spout += lathe(m.BRASS, [(0.011, 0), (0.04, 0.035), (0, 0.042)]).turned(Y, -43).at(-0.28, 0, 0.26)
    ear = curve([(0.094, 0, 0.235), (0.145, 0, 0.235), (0.178, 0, 0.16), (0.15, 0, 0.075), (0.099, 0, 0.045)])
    return vessel(material, 0.1, 0.094, 0.26) + spout.named("spout") + tube(material, ear, 0.009).as_handle(INWARDS, Z)


def bucket(material: Material) -> Prop:
    """Make a bucket with its bail upright."""
    angles = np.linspace(0, np.pi, 24)
    bail = np.stack([0.145 * np.cos(angles), 0 * angles, 0.245 + 0.15 * np.sin(angles)], axis=1)
    return vessel(material, 0.105, 0.14, 0.26) + tube(m.CHARCOAL, bail, 0.005).as_handle(DOWN, X)


def extinguisher() -> Prop:
    """Make a fire extinguisher with a hose."""
    tank = lathe(m.RED, [(0, 0), (0.075, 0), *curve([(0.075, 0.36), (0.058, 0.415), (0.018, 0.44)], 8)])
    valve = disc(m.BRASS, 0.018, 0.05).at(z=0.44) + ball(m.WHITE, 0.015).at(0, -0.018, 0.465)
    levers = group(tube(m.BLACK, [(-0.015, 0, 0.495), (0.11, 0, z)], 0.007) for z in (0.475, 0.54))
    hose = tube(
        m.BLACK, curve([(-0.018, 0, 0.465), (-0.08, 0, 0.44), (-0.1, 0, 0.32), (-0.095, 0, 0.14)]), 0.009, 0.014
    )
    plate = picture(label("FIRE\nABC", "white", "#c01010"), 0.06, 0.13).at(0, -0.076, 0.16)
    return tank + valve + levers + plate + hose.named("hose")


def broom() -> Prop:
    """Make an upright broom."""
    tuft = tube(m.paint(0.75, 0.6, 0.25), [(0, 0, 0), (0, 0, 0.09)], 0.011, 0.008)
    bristles = group(tuft.at(x, y) for x in np.linspace(-0.135, 0.135, 15) for y in (-0.012, 0.012))
    head = bristles + slab(m.RED, (0.3, 0.05, 0.03), 0.006).at(z=0.09)
    return named(head=head, stick=tube(m.PINE, [(0, 0, 0.12), (0, 0, 1.35)], 0.012))


def stool() -> Prop:
    """Make a round stool on three legs."""
    leg = tube(m.CHARCOAL, [(0.2, 0, 0), (0.1, 0, 0.52)], 0.014)
    return named(seat=disc(m.BAMBOO, 0.165, 0.035).at(z=0.52), legs=group(leg.at(yaw=120 * n) for n in range(3)))


def paint_tin(band: Material) -> Prop:
    """Make a tin of paint with a coloured band."""
    return disc(m.CHROME, 0.08, 0.16) + lathe(band, [(0.0805, 0.015), (0.0805, 0.14)]) + disc(m.STEEL, 0.07, 0.165)


def carton() -> Prop:
    """Make a taped cardboard box."""
    tape = slab(m.enamel(0.55, 0.38, 0.18), (0.382, 0.05, 0.061), 0.001).at(z=0.2)
    sticker = picture(label("FRAGILE", "white", "#c01010"), 0.14, 0.08).at(0.06, -0.141, 0.1)
    return slab(m.paint(0.72, 0.55, 0.35), (0.38, 0.28, 0.26)) + tape + sticker


def detergent() -> Prop:
    """Make a bottle of washing liquid."""
    body = slab(m.enamel(0.95, 0.45, 0.1), (0.13, 0.075, 0.22), 0.028)
    sticker = picture(label("WASH", "white", "navy"), 0.074, 0.1).at(0, -0.038, 0.05)
    return body + sticker + disc(m.BLUE, 0.024, 0.045).at(z=0.218).named("cap")


def vents() -> Prop:
    """Make the slots of a locker's door, on a face at Y = 0."""
    return group(box(m.BLACK, (-0.08, -0.001, z), (0.08, 0, z + 0.008)) for z in 0.024 * np.arange(5))
