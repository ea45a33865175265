"""The rooms, by scene id."""

from . import kitchen, office, utility

ROOMS = {"kitchen": kitchen.build, "office": office.build, "utility": utility.build}
