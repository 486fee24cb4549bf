"""The optional request parameters on which OpenAI-compatible servers disagree, and the order in which to try them."""

from dataclasses import dataclass, replace
from typing import Any

_TOKEN_LIMIT, _REASONING_TOKEN_LIMIT = 600, 8000


@dataclass(frozen=True)
class Dialect:
    """The defaults ask for the shortest deterministic reply. Each adaptation changes one field, and none is undone."""

    token_limit_name: str = "max_tokens"
    """Ollama ignores its successor, `max_completion_tokens`, which OpenAI's reasoning models require."""
    token_limit: int = _TOKEN_LIMIT
    has_temperature: bool = True
    reasoning_effort: str | None = "none"
    """If it is omitted, Ollama turns thinking on, and the thinking counts against `token_limit`."""
    is_strict: bool = True

    def build_parameters(self, schema_name: str, schema: dict[str, Any]) -> dict[str, Any]:
        json_schema = {"name": schema_name, "schema": schema} | ({"strict": True} if self.is_strict else {})
        parameters = {
            self.token_limit_name: self.token_limit,
            "temperature": 0 if self.has_temperature else None,
            "reasoning_effort": self.reasoning_effort,
            "response_format": {"type": "json_schema", "json_schema": json_schema},
        }
        return {name: value for name, value in parameters.items() if value is not None}

    def adapt_to_rejection(self, error_text: str) -> "Dialect | None":
        """Returns the dialect to try after a 400 or 422 response with this body, or None if none is left."""
        if "max_completion_tokens" in error_text and self.token_limit_name == "max_tokens":
            return replace(self, token_limit_name="max_completion_tokens")
        if "temperature" in error_text and self.has_temperature:
            return replace(self, has_temperature=False)
        if ("response_format" in error_text or "strict" in error_text) and self.is_strict:
            return replace(self, is_strict=False)
        if "reasoning" in error_text and self.reasoning_effort == "none":
            return replace(self, reasoning_effort="low")
        # Servers that do not know this parameter often reject it without naming it.
        return replace(self, reasoning_effort=None) if self.reasoning_effort else None

    def adapt_to_truncation(self) -> "Dialect | None":
        """Returns a dialect with room for a model that cannot stop thinking, or None if this one already has it."""
        return replace(self, token_limit=_REASONING_TOKEN_LIMIT) if self.token_limit == _TOKEN_LIMIT else None
