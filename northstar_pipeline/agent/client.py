"""Talking to any server that speaks OpenAI's chat completions."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from northstar_pipeline.agent.endpoint import read_endpoint
from northstar_pipeline.model.ai_settings import AiSettings
from northstar_pipeline.model.datasets import ModelUsage
from northstar_pipeline.model.errors import PlatformError, SettingsError
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.secrets import redact

if TYPE_CHECKING:
    import openai

Message = Mapping[str, str]

_CONNECT_SECONDS = 10
_TOO_LONG = (
    "context length",
    "context_length",
    "context size",
    "context window",
    "too many tokens",
    "too long",
    "input token count",
)
_FORMAT_WORDS = ("response_format", "json_schema", "json_object", "grammar")
# Whole prompts have three or four characters to a token, and no context is smaller than this.
_MOST_CHARACTERS_PER_TOKEN = 5
_FEWEST_TOKENS_CUT_TO = 256
_PADDING = "\n" + "0 1 " * 32


class UnusableReplyError(Exception):
    """The server worked, but the model gave no answer that can be checked. This uses up an attempt."""


class Model:
    """Asks for JSON in the strictest way that the server accepts, and counts the tokens spent."""

    def __init__(self, client: "openai.OpenAI", name: str, schema: Mapping[str, Any]) -> None:
        self._client, self._name = client, name
        strict = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
        self._formats: list[dict[str, Any]] = [
            {"response_format": strict},
            {"response_format": {"type": "json_object"}},
            {},
        ]
        self._prompt_tokens = self._completion_tokens = 0

    def usage(self, attempts: int) -> ModelUsage:
        return ModelUsage(self._name, attempts, self._prompt_tokens, self._completion_tokens)

    def ask(self, messages: Sequence[Message]) -> str:
        completion = self._complete(messages)
        if self._was_cut(messages, tokens := self._count(completion)):
            raise self._failure(
                f"read only {tokens:,} tokens of the prompt and dropped the rest. Give it a longer context "
                "(for Ollama, OLLAMA_CONTEXT_LENGTH=16384), or lower prompt_characters " + Remedy.AI_SETTINGS() + "."
            )
        match completion["choices"]:
            case [{"finish_reason": "length"}, *_]:
                raise UnusableReplyError("The reply was cut off at the model's length limit.")
            case [{"finish_reason": "content_filter"}, *_]:
                raise UnusableReplyError("The server's content filter withheld the reply.")
            case [{"message": {"refusal": str(refusal)}}, *_] if refusal:
                raise UnusableReplyError("The model refused to answer.")
            case [{"message": {"content": str(text)}}, *_] if text.strip():
                return text
            case [{"message": {"content": [*parts]}}, *_]:
                return "".join(str(part.get("text", "")) for part in parts if isinstance(part, dict))
        raise UnusableReplyError("The reply was empty.")

    def _count(self, completion: Mapping[str, Any]) -> int:
        """Add the completion's tokens to those spent, and return its prompt's."""
        match completion.get("usage"):
            case {"prompt_tokens": int(prompt), "completion_tokens": int(answer)}:
                self._prompt_tokens += prompt
                self._completion_tokens += answer
                return prompt
        return 0

    def _was_cut(self, messages: Sequence[Message], tokens: int) -> bool:
        """Ollama cuts a prompt to its context, or to half of it, and says nothing.

        A count that is low, or just at a power of two, is tested: a longer prompt must count more tokens.
        """
        import openai

        is_low = sum(len(message["content"]) for message in messages) > tokens * _MOST_CHARACTERS_PER_TOKEN
        if tokens < _FEWEST_TOKENS_CUT_TO or not (is_low or (tokens + 2) % 1024 < 8):
            return False
        longer: list[Any] = [
            {**message, "content": message["content"] + _PADDING} if place == 1 else message
            for place, message in enumerate(messages)
        ]
        create = self._client.chat.completions.with_raw_response.create
        try:
            reply = create(model=self._name, messages=longer, max_tokens=1, **self._formats[0])
            return 0 < self._count(reply.http_response.json()) <= tokens
        except (openai.APIError, ValueError):
            # The answer in hand stands: servers that refuse `max_tokens` also refuse a prompt that is too long.
            return False

    def _complete(self, messages: Sequence[Any]) -> dict[str, Any]:
        import openai

        # The raw response, because compatible servers differ from OpenAI's types in small ways.
        create = self._client.chat.completions.with_raw_response.create
        try:
            body = create(model=self._name, messages=messages, **self._formats[0]).http_response.json()
        except openai.APIStatusError as error:
            if len(self._formats) > 1 and _may_be_the_format(error):
                del self._formats[0]
                return self._complete(messages)
            raise self._failure(f"answered {error.status_code} ({self._cause(error)}). " + _advice(error)) from None
        except openai.APITimeoutError:
            raise self._failure(
                "did not answer in time. Try again, or raise timeout_seconds " + Remedy.AI_SETTINGS() + "."
            ) from None
        except openai.APIError:
            raise self._failure("cannot be reached. Check OPENAI_BASE_URL and that the server is running.") from None
        except ValueError:
            body = None
        if not isinstance(body, dict) or "choices" not in body:
            raise self._failure("did not answer with a chat completion. Check OPENAI_BASE_URL; it often ends in /v1.")
        return body

    def _cause(self, error: "openai.APIStatusError") -> str:
        said = error.body
        match said:
            # The second is Gemini's.
            case {"message": message} | [{"error": {"message": message}}, *_]:
                said = message
        return " ".join(str(said or "no reason given").replace(self._client.api_key, "***").split())[:300]

    def _failure(self, what: str) -> PlatformError:
        url = self._client.base_url
        place = f"{url.host}:{url.port}" if url.port else url.host
        return PlatformError(redact(f"The model {self._name} at {place} " + what))


@contextmanager
def connect(settings: AiSettings, schema: Mapping[str, Any]) -> Iterator[Model]:
    name = require_model(settings)
    endpoint = read_endpoint(name)
    import openai

    with openai.OpenAI(
        api_key=endpoint.key,
        base_url=endpoint.url,
        default_query=endpoint.query,
        default_headers=endpoint.headers,
        timeout=openai.Timeout(settings.timeout_seconds, connect=min(_CONNECT_SECONDS, settings.timeout_seconds)),
        max_retries=settings.retries,
    ) as client:
        yield Model(client, name, schema)


def require_model(settings: AiSettings) -> str:
    if not settings.model_name:
        raise SettingsError(
            'No model is set. Write model = "NAME" ' + Remedy.AI_SETTINGS() + ", or set NORTHSTAR_MODEL. Then set "
            "OPENAI_API_KEY, and OPENAI_BASE_URL for any server but OpenAI's."
        )
    return settings.model_name


def _said(error: "openai.APIStatusError") -> str:
    return str(error.body).lower()


def _is_too_long(error: "openai.APIStatusError") -> bool:
    return error.status_code == 413 or any(words in _said(error) for words in _TOO_LONG)


def _is_wrong_key(error: "openai.APIStatusError") -> bool:
    """Gemini answers a wrong key with 400."""
    return error.status_code in (401, 403) or (error.status_code == 400 and "api key" in _said(error))


def _may_be_the_format(error: "openai.APIStatusError") -> bool:
    """Servers reject an output format in many words, so any complaint about the request earns a plainer one."""
    named = any(word in _said(error) for word in _FORMAT_WORDS)
    has_other_cause = _is_too_long(error) or _is_wrong_key(error) or error.code == "content_filter"
    return not has_other_cause and (named or error.status_code in (400, 422, 501))


def _advice(error: "openai.APIStatusError") -> str:
    if _is_too_long(error):
        return "Lower prompt_characters or sample_rows " + Remedy.AI_SETTINGS() + "."
    if _is_wrong_key(error):
        return "Check OPENAI_API_KEY."
    if error.code == "content_filter":
        return (
            "Its content filter refused the prompt. With sample_rows = 0 "
            + Remedy.AI_SETTINGS()
            + ", no cell's value is sent."
        )
    if error.code == "DeploymentNotFound":
        return "Set model " + Remedy.AI_SETTINGS() + " to the name of the deployment, not of its model."
    if error.status_code == 429:
        return "Its rate limit or quota is used up; try again later."
    return "Try again later." if error.status_code >= 500 else "Check the model's name and OPENAI_BASE_URL."
