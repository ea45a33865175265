"""The handle of `support.room`, as the scripted stand-ins find it."""

from functools import cache

from support import room
from support.scripted import scripted_scout


@cache
def found_handle():
    (part,) = scripted_scout(frames=room.frames()).ground("the handle").parts
    return part
