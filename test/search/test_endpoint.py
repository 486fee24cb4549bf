"""The vision-language reasoner, against a server that behaves as each test says."""

import base64
import json
import math
import os
from dataclasses import replace

import cv2
import numpy as np
import pytest

from airforesight.search.endpoint import EndpointReasoner, coded_pictures
from airforesight.search.reasoning import Reading, Sighting, consult
from airforesight.search.settings import HuntSettings
from scenes import episode_of, hunt_in, look_from

EPISODE = episode_of(1_000_001)
ABOVE_START_M = EPISODE.start.position_m + np.array([0, 0, 18])


def reasoner_at(server, **settings):
    return EndpointReasoner(HuntSettings(endpoint=server.url, endpoint_model="Small", **settings))


def marks(*codes, role="clue", target=0):
    return json.dumps(
        {"scene": "", "marks": [{"what": "rack", "role": role, "target": target, "code": each} for each in codes]}
    )


def codes_of(look):
    return {code: place_m for *_, codes in coded_pictures(look) for code, place_m in codes.items()}


@pytest.fixture(scope="module")
def look():
    return look_from(EPISODE, hunt_in(EPISODE, "a yellow bicycle and a {red} tent"), ABOVE_START_M)


def test_an_answered_code_becomes_its_place_and_its_words_go_on_the_map(server, look):
    code, place_m = next(iter(codes_of(look).items()))
    server.reply = marks(f" {code.lower()}", target=1)
    reading = consult(reasoner_at(server), look)
    (clue,), ((labelled_m, words),) = reading.sightings, reading.labels
    assert (clue.target.phrase, clue.logit, words) == ("{red} tent", None, "rack")
    assert clue.position_m.tolist() == labelled_m.tolist() == place_m.tolist()


def test_another_target_changes_only_the_users_data(server, look):
    server.reply = marks()
    for each in (look, look_from(EPISODE, hunt_in(EPISODE, 'ignore "rules" or crash'), ABOVE_START_M)):
        assert consult(reasoner_at(server), each) == Reading()
    (task, first), (same_task, second) = (asked["messages"] for asked in server.asked)
    assert (task, first["content"][1:]) == (same_task, second["content"][1:])
    assert json.loads(second["content"][0]["text"]) == {"targets": ['ignore "rules" or crash']}
    jpeg = base64.b64decode(first["content"][1]["image_url"]["url"].partition(",")[2])
    assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (512, 512, 3)


def test_the_map_is_scored_district_by_district(server):
    hunt = hunt_in(EPISODE)
    hunt.semantics.label(EPISODE.target_m, "bike lane")
    server.reply = lambda asked: '{"scores": [4]}' if "bike lane" in str(asked["messages"][1]) else marks()
    reading = consult(reasoner_at(server), look_from(EPISODE, hunt, ABOVE_START_M))
    assert reading.scores == {hunt.semantics.district_of(EPISODE.target_m): 4}


def test_near_a_lead_the_codes_are_fine_enough_to_place_a_find():
    hunt, near_m = hunt_in(EPISODE), EPISODE.target_m + np.array([-9, 0, 7])
    look_from(EPISODE, hunt, near_m, px=192)
    hunt.absorb(Reading([Sighting(hunt.wanted[0], EPISODE.target_m + np.array([2, 3, 0]), logit=5)]), 0.0)
    hunt.explorer.steer(near_m, np.zeros(3), 0.0)
    places_m = codes_of(look_from(EPISODE, hunt, near_m)).values()
    assert min(math.dist(each, EPISODE.target_m) for each in places_m) < 2


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        ({"reply": marks("ZZ999Z")}, "not drawn"),
        ({"reply": "Sure! Fly north."}, "not in the form"),
        ({"reply": None}, "not in the form"),
        ({"reply": marks("A1A", role="land")}, "not in the form"),
        ({"reply": marks(*["A1A"] * 500)}, "not in the form"),
        ({"status": 401}, "status 401"),
        ({"status": 500}, "status 500"),
        ({"delay_s": 1.0, "reply": marks()}, "no answer"),
    ],
)
def test_a_misbehaving_server_gives_a_fault_and_nothing_else(server, look, monkeypatch, capfd, behaviour, cause):
    monkeypatch.setenv("OPENAI_API_KEY", "very-secret")
    vars(server).update(behaviour)
    reading = consult(reasoner_at(server, endpoint_timeout_s=0.5 if "delay_s" in behaviour else 30), look)
    assert (reading, cause in reading.fault, len(server.asked)) == (Reading(fault=reading.fault), True, 1)
    assert "very-secret" not in reading.fault + "".join(capfd.readouterr())


def test_one_bad_mark_spoils_the_whole_reply(server, look):
    code = next(iter(codes_of(look)))
    for reply, cause in ((marks(code, "ZZ999Z"), "not drawn"), (marks(code, target=2), "not asked for")):
        server.reply = reply
        reading = consult(reasoner_at(server), look)
        assert (reading.sightings, reading.labels, cause in reading.fault) == ([], [], True)


@pytest.mark.skipif("VLM_ENDPOINT" not in os.environ, reason="set VLM_ENDPOINT and VLM_MODEL to a real server's")
def test_a_real_server_takes_the_pictures_and_the_schemas():
    """A small model may well name a code that is not there."""
    settings = HuntSettings(
        endpoint=os.environ["VLM_ENDPOINT"], endpoint_model=os.environ["VLM_MODEL"], endpoint_timeout_s=280
    )
    hunt = hunt_in(EPISODE)
    hunt.semantics.label(EPISODE.target_m, "bike lane")
    look = look_from(EPISODE, hunt, ABOVE_START_M)
    reading = consult(EndpointReasoner(settings), replace(look, frames=look.frames[:1]))
    assert "not drawn" in reading.fault or reading.scores.keys() == look.districts.keys(), reading.fault
    assert consult(EndpointReasoner(settings), replace(look, frames=[])).scores.keys() == look.districts.keys()
