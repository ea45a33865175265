from unittest.mock import Mock

import pytest

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.ros.server.failures import explain


@pytest.mark.parametrize(
    ("error", "code", "is_a_bug"),
    [
        (GoalError(Code.TF_ERROR, "no such frame"), Code.TF_ERROR, False),
        (OSError("the disk is full"), Code.UNKNOWN, False),
        (MemoryError("8 GiB"), Code.OUT_OF_MEMORY, True),
        (ZeroDivisionError("by zero"), Code.UNKNOWN, True),
    ],
)
def test_each_exception_gets_a_code_and_only_a_surprise_is_logged_as_an_error(error, code, is_a_bug):
    node = Mock()
    failure = explain(node, error)
    assert failure.code == code
    assert str(error) in str(failure)
    assert node.get_logger().error.called == is_a_bug
