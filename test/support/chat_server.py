"""A scripted chat server on loopback, speaking OpenAI's, Anthropic's or Gemini's protocol by the request's path."""

import base64
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
from support.scripted import painted

from splatscout_ros.geometry.box import Box

HANG = object()
"""A reply that never comes."""
WRITERS = {
    "xyxy_pixels": lambda box, image: list(box),
    "xyxy_1000": lambda box, image: list(box.mapped(image, Box(0, 0, 1000, 1000))),
    "yxyx_1000": lambda box, image: [WRITERS["xyxy_1000"](box, image)[index] for index in (1, 0, 3, 2)],
}


@dataclass
class Reply:
    calls: list = field(default_factory=list)
    """(name, arguments) pairs. Arguments that are a string are sent as they are."""
    text: str | None = None
    finish: str = "tool_calls"


@dataclass
class Failure:
    status: int
    error: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


def call(name, **arguments):
    return Reply([(name, arguments)])


def images_in(request):
    """Every JPEG in a request, whichever provider's form it has."""
    texts = (text.partition("base64,")[2] or text for text in json.dumps(request).split('"'))
    files = (base64.urlsafe_b64decode(text + "==") for text in texts if text[1:3] == "9j" and len(text) > 500)
    return [cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB) for file in files]


def box_of(color, image, convention="xyxy_1000"):
    """The box of the largest patch of a colour."""
    stats = cv2.connectedComponentsWithStats(painted(image, color).astype(np.uint8))[2][1:]
    x, y, width, height, _ = stats[stats[:, 4].argmax()].tolist()
    return WRITERS[convention](Box(x, y, x + width, y + height), Box(0, 0, *image.shape[1::-1]))


def _openai(reply):
    calls = [
        {
            "id": f"c{n}",
            "type": "function",
            "function": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)},
        }
        for n, (name, given) in enumerate(reply.calls)
    ]
    message = {"role": "assistant", "content": reply.text} | ({"tool_calls": calls} if calls else {})
    choice = {"index": 0, "message": message, "finish_reason": reply.finish}
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1010}
    return {"id": "r", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}


def _anthropic(reply):
    content = [
        {"type": "tool_use", "id": f"c{n}", "name": name, "input": given} for n, (name, given) in enumerate(reply.calls)
    ]
    usage = {"input_tokens": 1000, "output_tokens": 10}
    return {
        "id": "r",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": content,
        "stop_reason": "tool_use",
        "usage": usage,
    }


def _gemini(reply):
    parts = [{"functionCall": {"name": name, "args": given}} for name, given in reply.calls]
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 10, "totalTokenCount": 1010}
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": usage,
    }


@contextmanager
def chat_server(*script):
    """Answers with each entry of `script` in turn, and then with the last. An entry may be a function of the request.

    The server has `url`, and the `requests` (JSON) and `headers` that it has received.
    """
    closing = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = script[min(len(server.requests), len(script) - 1)]
            server.requests.append(request)
            server.headers.append(dict(self.headers))
            reply = reply(request) if callable(reply) else reply
            if reply is HANG:
                closing.wait()
            elif isinstance(reply, Failure):
                self._send(reply.status, {"error": {"message": "scripted", **reply.error}}, reply.headers)
            else:
                dialect = _anthropic if "/messages" in self.path else _gemini if ":generate" in self.path else _openai
                self._send(200, dialect(reply), {})

        def _send(self, status, body, headers):
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.requests, server.headers = f"http://127.0.0.1:{server.server_port}/v1", [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            closing.set()
            server.shutdown()
