"""One request to a chat model: the only retry layer, inside the goal's deadline, with every failure as a code."""

import asyncio
import os
from collections.abc import Callable, Sequence

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.tools import ToolDefinition

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.grounding.context import Budget
from splatscout_ros.settings.grounding import VlmSettings

POLL = 0.05  # seconds between looks at the cancel flag
FIRST_WAIT = 0.5  # seconds before the first retry; each further wait doubles
PROVIDERS = ("openai", "anthropic", "google")
FILTER_CODES = ("content_filter", "content_policy_violation", "moderation_blocked")


class ChatClient:
    def __init__(self, settings: VlmSettings) -> None:
        self._settings = settings
        self._where = settings.base_url or settings.model
        if not settings.model:
            raise GoalError(Code.VLM_CONFIG, "vlm.base_url is set, but vlm.model (--model) does not name a model")
        if not settings.base_url and settings.model.partition(":")[0] not in PROVIDERS:
            prefixes = ", ".join(f"{provider}:" for provider in PROVIDERS)
            raise GoalError(Code.VLM_CONFIG, f"give the model's server (--base-url), or start its name with {prefixes}")

    def ask(self, messages: Sequence[ModelMessage], tools: list[ToolDefinition], budget: Budget) -> ModelResponse:
        response = asyncio.run(_until_stopped(lambda: self._with_retries(messages, tools, budget), budget.check))
        budget.tokens += response.usage.total_tokens
        if response.finish_reason == "content_filter":
            raise GoalError(Code.VLM_REFUSED, f"the content filter of {self._where} blocked the request")
        return response

    async def _with_retries(
        self, messages: Sequence[ModelMessage], tools: list[ToolDefinition], budget: Budget
    ) -> ModelResponse:
        parameters, attempt = ModelRequestParameters(function_tools=tools), 0
        while True:
            try:
                async with self._model() as model:
                    return await model_request(model, messages, model_request_parameters=parameters)
            except (exceptions.AgentRunError, exceptions.UserError, ImportError) as error:
                code, passing = _classify(error)
                wait = getattr(error, "retry_after", None) or FIRST_WAIT * 2**attempt
                if not passing or attempt >= self._settings.retries or wait > budget.goal.timeout - budget.elapsed:
                    raise GoalError(code, self._explain(error)) from None
            await asyncio.sleep(wait)
            attempt += 1

    def _model(self) -> Model:
        if self._settings.base_url:
            # Never OPENAI_API_KEY, which the SDK would send to any server.
            key = os.environ.get(self._settings.api_key_variable) or "none"
            provider = OpenAIProvider(self._settings.base_url, key)
            model: Model = OpenAIChatModel(self._settings.model, provider=provider)
        else:
            model = infer_model(self._settings.model.replace("openai:", "openai-chat:", 1))
        client = getattr(model, "client", None)
        if hasattr(client, "max_retries"):
            client.max_retries = 0  # type: ignore[union-attr]
        return model

    def _explain(self, error: Exception) -> str:
        """One line, with any key that a server has echoed taken out."""
        text = " ".join(str(error).split())
        if isinstance(error, ImportError):
            text = 'its library is missing; run pip install "splatscout_ros[providers]"'
        elif isinstance(error, exceptions.ModelAuthenticationError) and self._settings.base_url:
            text = f"it wants a valid key in ${self._settings.api_key_variable}: {text}"
        for name, value in os.environ.items():
            if value and (name == self._settings.api_key_variable or name.endswith("_API_KEY")):
                text = text.replace(value, "[key]")
        return f"the VLM at {self._where}: {text[:300]}"


def _classify(error: Exception) -> tuple[Code, bool]:
    """An error's code, and whether waiting may cure it."""
    if isinstance(error, exceptions.ContentFilterError) or getattr(error, "provider_error_code", "") in FILTER_CODES:
        return Code.VLM_REFUSED, False
    if isinstance(error, exceptions.ModelQuotaExceededError):
        return Code.VLM_UNAVAILABLE, False
    if isinstance(error, exceptions.UnexpectedModelBehavior):
        return Code.VLM_BAD_OUTPUT, True
    status = getattr(error, "status_code", 500)
    if isinstance(error, exceptions.UserError | ImportError) or (status < 500 and status not in (408, 409, 429)):
        return Code.VLM_CONFIG, False
    return Code.VLM_UNAVAILABLE, True


async def _until_stopped(start: Callable, check: Callable[[], None]) -> ModelResponse:
    """Await `start()`, unless `check` raises first. `asyncio.run` then cancels it."""
    task = asyncio.create_task(start())
    while not task.done():
        check()
        await asyncio.wait([task], timeout=POLL)
    return task.result()
