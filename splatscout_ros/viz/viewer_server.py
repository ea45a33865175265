"""A viser server that only pages from this machine can reach. Importing this without viser stops with the fix."""

import re
from functools import partial
from typing import Any
from unittest.mock import patch

from splatscout_ros.errors import SplatScoutError

try:
    import viser
    from websockets.asyncio import server as websocket_server
except ImportError:
    raise SplatScoutError('the viewer needs viser: run pip install "splatscout_ros[viewer]"') from None

HOST = "127.0.0.1"
LOCAL_ORIGIN = re.compile(r"http://(127\.0\.0\.1|localhost)(:\d+)?")
"""With any port, since an SSH tunnel may change it."""


class LoopbackServer(viser.ViserServer):
    def __init__(self, port: int) -> None:
        # A browser lets any site open a websocket to loopback, and viser has no option to check where it comes from.
        with patch.object(websocket_server, "serve", partial(websocket_server.serve, origins=[LOCAL_ORIGIN])):
            super().__init__(HOST, port, label="splatscout", verbose=False)
        self.gui.configure_theme(control_width="large", dark_mode=True, show_logo=False, show_share_button=False)

    def request_share_url(self, *args: Any, **options: Any) -> None:
        """viser would publish the page through its makers' relay."""
