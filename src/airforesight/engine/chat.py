"""Asks any OpenAI-compatible chat API for a structured reply."""

import json
import os
import re
from typing import Any, TypeVar

from pydantic import BaseModel

from airforesight.engine.chat_dialect import Dialect
from airforesight.errors import InputError

Reply = TypeVar("Reply", bound=BaseModel)

_INVALID_REQUEST_STATUSES = (400, 422)
_ERROR_IDENTIFIER = re.compile(r"[a-z][a-z_.]{0,47}")


class EndpointError(Exception):
    """The endpoint gave no reply that can be used."""


class ReplyError(EndpointError, InputError):
    """One reply was truncated or refused. The endpoint may still answer other requests."""


def check_url(url: str, name: str) -> None:
    if not re.fullmatch(r"https?://[^\s@?]+", url):
        raise InputError(f"{name} is not a URL without a password or a query: give one like http://localhost:8080/v1.")


class Chat:
    def __init__(self, url: str, model: str, timeout_s: float, retries: int) -> None:
        import openai  # It takes half a second, and most flights do without it.

        key = os.environ.get("OPENAI_API_KEY") or "none"
        self._client = openai.OpenAI(base_url=url, api_key=key, timeout=timeout_s, max_retries=retries)
        self._openai, self._model, self._dialect = openai, model, Dialect()

    def ask(self, task: str, content: Any, form: type[Reply]) -> Reply | None:
        """Returns None if the reply does not match the schema of `form`.

        Raises:
            EndpointError: If the request fails, or the reply is truncated or refused.
        """
        # This is the library's public conversion to a schema that strict mode accepts.
        schema = dict(self._openai.pydantic_function_tool(form)["function"]["parameters"])
        # llama.cpp uses `response_format` only as a grammar, and does not show it to the model.
        prompt = f"{task} The reply follows this JSON schema: {json.dumps(schema, separators=(',', ':'))}"
        messages = [{"role": "system", "content": prompt}, {"role": "user", "content": content}]
        try:
            choice = self._request_choice(messages, form.__name__.strip("_").lower(), schema)
            if choice.finish_reason == "content_filter" or getattr(choice.message, "refusal", None):
                raise ReplyError("the endpoint's model refused the request: reword the instruction, or use another.")
            return form.model_validate_json(choice.message.content or "")
        except (ValueError, AttributeError, LookupError, TypeError):
            return None

    def _request_choice(self, messages: Any, schema_name: str, schema: dict[str, Any]) -> Any:
        """Repeats a rejected or truncated request in another dialect, and keeps the dialect that succeeds."""
        dialect = self._dialect
        while True:
            parameters = dialect.build_parameters(schema_name, schema)
            try:
                response = self._client.chat.completions.create(
                    model=self._model, messages=messages, extra_body=parameters
                )
            except self._openai.APIStatusError as error:
                is_rejection = error.status_code in _INVALID_REQUEST_STATUSES
                successor = dialect.adapt_to_rejection(str(error.body)) if is_rejection else None
                failure = EndpointError(self._describe_status(error))
            except self._openai.APIError:
                raise EndpointError(
                    "the endpoint gave no answer: check its URL, that it runs, and the timeout."
                ) from None
            else:
                if response.choices[0].finish_reason != "length":
                    self._dialect = dialect
                    return response.choices[0]
                successor = dialect.adapt_to_truncation()
                failure = ReplyError(
                    f"the endpoint's reply was truncated ({dialect.token_limit_name}={dialect.token_limit}): "
                    "raise the server's context length, or use a model that does not think."
                )
            if successor is None:
                raise failure
            dialect = successor

    def _describe_status(self, error: Any) -> str:
        # The server's message is omitted, since it may quote the key. Its identifiers are shown unless they do.
        fields = [
            f"{name} {value}"
            for name in ("type", "code", "param")
            if _ERROR_IDENTIFIER.fullmatch(value := str(getattr(error, name))) and self._client.api_key not in value
        ]
        remedy = "check its URL, the model's name and OPENAI_API_KEY"
        if error.status_code in _INVALID_REQUEST_STATUSES:
            remedy = "check the model's name, its context length, and its support for images and json_schema"
        return f"the endpoint gave {', '.join([f'status {error.status_code}', *fields])}: {remedy}."
