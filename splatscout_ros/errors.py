"""Typed errors, and the codes that the action and the commands report for them."""

from enum import IntEnum

LONGEST_MESSAGE = 2000  # characters


class Code(IntEnum):
    """The `error_code` values of `GroundPart`, numbered clear of Nav2's."""

    NONE = 0
    UNKNOWN = 20000
    NOT_FOUND = 20001
    AMBIGUOUS = 20002
    STALE = 20003
    POOR_GEOMETRY = 20004
    UNSURE = 20005
    INVALID_GOAL = 20010
    MAP_NOT_READY = 20011
    TF_ERROR = 20012
    MAP_CHANGED = 20013
    UNSUPPORTED_QUERY = 20014
    TIMEOUT = 20020
    BUDGET_EXHAUSTED = 20021
    CANCELED = 20022
    PREEMPTED = 20023
    VLM_UNAVAILABLE = 20030
    VLM_CONFIG = 20031
    VLM_REFUSED = 20032
    VLM_BAD_OUTPUT = 20033
    OUT_OF_MEMORY = 20034


def printable(text: str) -> str:
    """`text` on one line, without the control characters by which someone's words could drive a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def one_line(message: str) -> str:
    """A printable message, whose middle is left out if what it quotes makes it long."""
    half = LONGEST_MESSAGE // 2 - 2
    return printable(message if len(message) <= LONGEST_MESSAGE else f"{message[:half]}...{message[-half:]}")


class SplatScoutError(Exception):
    """A failure whose message is fit to show to a user as it stands."""

    def __init__(self, message: str) -> None:
        super().__init__(one_line(message))


class BadInputError(SplatScoutError):
    """A file, message, argument or setting that cannot be used."""


class UnusableFrameError(BadInputError):
    """One frame cannot be used, though others may be."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        """A few words under which such frames are counted."""


class DamagedMapError(BadInputError):
    """A large map is read as it is needed, so this may come long after it was opened."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"the map {name} is damaged: {cause}")


class GoalError(SplatScoutError):
    """A goal ended without a part. `code` says what the caller should do about it."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code


def code_of(error: Exception, bad_input: Code = Code.UNKNOWN) -> Code:
    """The code for any exception. `bad_input` is for this package's errors that carry none."""
    if isinstance(error, GoalError):
        return error.code
    if isinstance(error, DamagedMapError):
        return Code.MAP_NOT_READY
    if isinstance(error, SplatScoutError):
        return bad_input
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":  # the second is PyTorch's
        return Code.OUT_OF_MEMORY
    return Code.UNKNOWN
