"""The chat client against loopback mocks of the ways in which real servers differ."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from airforesight.engine.chat import Chat, EndpointError, ReplyError
from airforesight.engine.chat_dialect import Dialect


class Item(BaseModel):
    name: str


class Inventory(BaseModel):
    items: list[Item]


EXPECTED = Inventory(items=[Item(name="tent")])


def build_error(message, **fields):
    return 400, {"error": {"message": message, "type": "invalid_request_error", **fields}}


def build_choice(finish_reason, **message):
    return 200, {"choices": [{"finish_reason": finish_reason, "message": {"role": "assistant", **message}}]}


def respond_as_reasoning_model(request):
    if "max_tokens" in request:
        return build_error("Send max_completion_tokens.", param="max_tokens", code="unsupported_parameter")
    if "temperature" in request:
        return build_error("Only the default is allowed.", param="temperature", code="unsupported_value")
    if request.get("reasoning_effort") == "none":
        return build_error("This value is not allowed.", param="reasoning_effort", code="unsupported_value")
    return build_choice("length", content="") if request["max_completion_tokens"] < 2000 else None


def respond_as_thinking_model(request):
    return None if request.get("reasoning_effort") == "none" else build_choice("length", content="")


def respond_without_reasoning_support(request):
    return build_error("Unknown field.") if "reasoning_effort" in request else None


def respond_without_strict_support(request):
    is_strict = "strict" in request["response_format"]["json_schema"]
    return build_error("maxLength is not allowed.", param="response_format") if is_strict else None


@pytest.fixture
def send_request(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "very_secret")
    server.reply = EXPECTED.model_dump_json()
    chat = Chat(server.url, "model", timeout_s=30, retries=0)
    return lambda: chat.ask("List the items.", "a tent", Inventory)


@pytest.mark.parametrize(
    ("respond", "first_request_count"),
    [
        (respond_as_reasoning_model, 5),
        (respond_as_thinking_model, 1),
        (respond_without_reasoning_support, 2),
        (respond_without_strict_support, 2),
    ],
)
def test_dialect_is_negotiated_once(server, send_request, respond, first_request_count):
    server.respond = respond
    assert (send_request(), len(server.asked)) == (EXPECTED, first_request_count)
    assert (send_request(), len(server.asked)) == (EXPECTED, first_request_count + 1)


def test_schema_is_strict_and_is_shown_in_the_prompt(server, send_request):
    send_request()
    (request,) = server.asked
    json_schema = request["response_format"]["json_schema"]
    schema = json_schema["schema"]
    assert json_schema["strict"]
    assert schema["additionalProperties"] is schema["$defs"]["Item"]["additionalProperties"] is False
    assert json.loads(request["messages"][0]["content"].partition("schema: ")[2]) == schema


@pytest.mark.parametrize(
    ("response", "expected_cause"),
    [
        (build_choice("length", content='{"items": ['), r"truncated \(max_tokens=8000\)"),
        (build_choice("stop", content=None, refusal="No."), "refused"),
        (build_choice("content_filter", content=None), "refused"),
    ],
)
def test_truncation_and_refusal_are_named(server, send_request, response, expected_cause):
    server.respond = lambda _: response
    with pytest.raises(ReplyError, match=expected_cause):
        send_request()


def test_rejection_shows_its_code_hides_the_key_and_changes_no_later_request(server, send_request):
    server.respond = lambda _: build_error("Bad: very_secret", code="context_length_exceeded", param="very_secret")
    with pytest.raises(EndpointError, match=r"status 400.*code context_length_exceeded.*context length") as raised:
        send_request()
    assert "very_secret" not in str(raised.value)
    server.respond = lambda _: None
    assert (send_request(), server.asked[-1]) == (EXPECTED, server.asked[0])


@given(st.sets(st.sampled_from(["max_completion_tokens", "temperature", "strict", "reasoning", "other"])))
def test_negotiation_terminates_whatever_the_server_rejects(rejected_names):
    dialects = [Dialect()]
    while successor := dialects[-1].adapt_to_rejection(" ".join(rejected_names)):
        assert successor not in dialects
        dialects.append(successor)
    assert len(dialects) <= 6
