import re
from types import SimpleNamespace

import pytest

from airforesight.cli.parser import build_parser
from airforesight.model.hub import from_hub

LOADER = SimpleNamespace(from_pretrained=lambda name, revision=None: revision)


@pytest.mark.parametrize("option", ["detector", "segmenter"])
def test_default_annotation_model_is_loaded_by_commit(option):
    name = getattr(build_parser().parse_args(["annotate", "--data", "data"]), option)
    assert re.fullmatch("[0-9a-f]{40}", from_hub(LOADER, name))
    assert from_hub(LOADER, name, revision="v2") == "v2"
