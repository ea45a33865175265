"""What a robot description and its meshes may hold. Anyone on the network can publish one."""

from contextlib import suppress
from xml.parsers import expat

from splatscout_ros.errors import BadInputError

MOST_CHARACTERS = 8_000_000
MOST_LINKS = 500
"""With geometry."""
MOST_SHAPES = 5000
MOST_MESH_BYTES = 100_000_000
MOST_TRIANGLES = 2_000_000
"""In one link."""
MOST_ROBOT_TRIANGLES = 20_000_000
MOST_NODES = 100_000
"""In a COLLADA scene, with its instances written out."""
FARTHEST = 100.0
"""Metres from a link's origin to its surface."""


class _RootReachedError(Exception):
    pass


def check_xml(data: bytes) -> None:
    """Refuse a document type. Without one, XML has no entities to expand or to fetch."""

    def refuse(*_: object) -> None:
        raise BadInputError("it has a DOCTYPE, which is not allowed")

    def stop(*_: object) -> None:
        raise _RootReachedError

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler, parser.StartElementHandler = refuse, stop
    try:
        with suppress(_RootReachedError):
            parser.Parse(data, True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise BadInputError(f"it is not XML ({error})") from None
