"""Serves colcon and pip. A wheel, editable or not, also carries the compiled interface packages."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

from setuptools import Distribution, find_packages, setup

NAME = "splatscout_ros"
MANIFEST = ElementTree.parse("package.xml")
REQUIREMENTS = Path("requirements.txt").read_text().partition("# In a workspace only")[0]
COMMANDS = set(sys.argv[1:])
MISSING_MESSAGES = f"""
splatscout_msgs has not been built: colcon does not look for one package inside another. In the workspace, run

    ln -s {Path.cwd() / "splatscout_msgs"} src/
    python -m colcon build
"""


class WithMessages(Distribution):
    def has_ext_modules(self) -> bool:
        """Tag the wheel with the platform and the Python version for which the messages were compiled."""
        return True

    def has_data(self) -> bool:
        """Have an editable install copy the data files too."""
        return True


def compiled_messages() -> list[tuple[str, list[str]]]:
    """Build the interface packages, and list what a wheel installs of them, relative to the environment's root."""
    prefix = Path("build/messages")
    shutil.rmtree(prefix, ignore_errors=True)
    subprocess.run([sys.executable, "scripts/wheel/build_messages.py", prefix], check=True)
    files = [path for path in prefix.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    return [(str(path.parent.relative_to(prefix)), [str(path)]) for path in files]


if "COLCON" in os.environ and COMMANDS & {"install", "develop"}:
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    if not any(Path(prefix, "share/splatscout_msgs").is_dir() for prefix in prefixes):
        sys.exit(MISSING_MESSAGES)

# The generators are build requirements only on the platforms that have ROS 2 wheels.
with_messages = bool(COMMANDS & {"bdist_wheel", "editable_wheel"} and find_spec("rosidl_generator_py"))

setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.12",  # the Python of ROS 2 Jazzy
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["py.typed", "grounding/embedded/*.safetensors", "viz/*.html", "demo/*.*", "demo/kitchen/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *(
            (f"share/{NAME}/{path.parent}", [str(path)])
            for pattern in ("launch/*.launch.py", "config/**/*.*")
            for path in sorted(Path().glob(pattern))
        ),
        *(compiled_messages() if with_messages else []),
    ],
    install_requires=[line for line in REQUIREMENTS.splitlines() if not line.startswith("#")],
    extras_require={
        "ros": ["ros-jazzy-rclpy[fastrtps]==7.1.6", "ros-jazzy-common-interfaces==5.3.6"],
        "datasets": ["av", "embreex", "pycolmap"],
        "gpu": ["gsplat==1.5.3"],
        "providers": ["pydantic-ai-slim[anthropic,google]"],
        "viewer": ["viser>=1.1,<2", "websockets>=15"],
        "dev": [
            *("import-linter", "mypy", "playwright", "pre-commit", "ruff", "types-cachetools", "types-PyYAML"),
            f"{NAME}[test,viewer]",
        ],
        # colcon runs pytest for a package whose `test` extra names it. launch_testing's plugin needs pytest 8.
        "test": ["hypothesis", "pytest<9"],
    },
    entry_points={"console_scripts": [f"splatscout = {NAME}.cli:main"]},
    **({"distclass": WithMessages} if with_messages else {}),
)
