"""The messages of one goal. They are only ever appended to, so that a server can reuse their prefix."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from pydantic import BaseModel
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    UserPromptPart,
)
from pydantic_ai.tools import GenerateToolJsonSchema, ToolDefinition

from splatscout_ros.grounding.chat.client import ChatClient
from splatscout_ros.grounding.chat.state import Image
from splatscout_ros.grounding.context import Budget
from splatscout_ros.perception.overlays import jpeg

LEFT_OUT = "(no longer attached; boxes on it still work)"


@cache
def definition(tool: type[BaseModel]) -> ToolDefinition:
    schema = tool.model_json_schema(schema_generator=GenerateToolJsonSchema)
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", schema.pop("title")).lower()
    description = " ".join(schema.pop("description").split())
    return ToolDefinition(name=name, description=description, parameters_json_schema=schema, strict=False)


class Conversation:
    def __init__(self, client: ChatClient, budget: Budget, instructions: str, max_pictures: int) -> None:
        self._client, self._budget, self._max_pictures = client, budget, max_pictures
        self._messages: list[ModelMessage] = []
        self.pending: list[ModelRequestPart] = [SystemPromptPart(instructions)]
        """What the next request adds."""

    def say(self, text: str, images: Sequence[Image] = ()) -> None:
        """Add a user turn. Images go nowhere else, since many servers silently drop those in a tool's result."""
        content: list[str | BinaryContent] = [text] if text else []
        for image in images:
            height, width = image.pixels.shape[:2]
            content += [
                f"{image.name}, {width}x{height}:",
                BinaryContent(jpeg(image.pixels), media_type="image/jpeg"),
            ]
        if content:
            self.pending.append(UserPromptPart(content))

    def ask(self, tools: Sequence[type[BaseModel]]) -> ModelResponse:
        self._messages.append(ModelRequest(self.pending))
        self.pending = []
        self._leave_out_old_images()
        self._messages.append(response := self._client.ask(self._messages, list(map(definition, tools)), self._budget))
        return response

    def _leave_out_old_images(self) -> None:
        room = self._max_pictures
        for index, message in reversed(list(enumerate(self._messages))):
            if not isinstance(message, ModelRequest):
                continue
            parts = list(message.parts)
            for place, part in reversed(list(enumerate(parts))):
                if isinstance(part, UserPromptPart):
                    content = list(part.content)
                    for item in reversed(range(len(content))):
                        if isinstance(content[item], BinaryContent) and (room := room - 1) < 0:
                            content[item] = LEFT_OUT
                    parts[place] = replace(part, content=content)
            self._messages[index] = replace(message, parts=parts)
