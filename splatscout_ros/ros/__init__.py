"""The node, its client and the message conversions. Importing this without ROS 2 stops with the way to get it."""

from importlib import import_module

from splatscout_ros.errors import SplatScoutError

_NEEDED = {
    "rclpy": 'Source a ROS 2 installation, or run `pip install "splatscout_ros[ros]"`.',
    "splatscout_msgs.action": (
        "colcon does not build a package that lies inside another. In the workspace, run "
        "`ln -s splatscout_ros/splatscout_msgs src/ && python -m colcon build && . install/setup.bash`."
    ),
}

for _module, _remedy in _NEEDED.items():
    try:
        import_module(_module)
    except ImportError as _error:
        raise SplatScoutError(f"{_module} cannot be imported ({str(_error).splitlines()[0]}). {_remedy}") from None
