"""Loads pretrained parts from Hugging Face's hub, or from a folder."""

from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging

from airforesight.downloads import limit_timeout
from airforesight.engine.design import Design
from airforesight.errors import InputError
from airforesight.perception.model_store import OWL_VIT, SIGLIP

DEFAULT_REVISIONS = {
    OWL_VIT.repository: OWL_VIT.commit,
    SIGLIP.repository: SIGLIP.commit,
    "facebook/sam-vit-base": "70c1a07f894ebb5b307fd9eaaee97b9dfc16068f",
}
"""The commits that the documented labels and benchmarks were made with."""


def from_hub(kind: Any, name: str, **options: Any) -> Any:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    limit_timeout()
    if name in DEFAULT_REVISIONS:
        options.setdefault("revision", DEFAULT_REVISIONS[name])
    try:
        return kind.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0][:200]
        raise InputError(f"{name} cannot be loaded ({cause}): check the name, or give a folder.") from None


def pinned(design: Design) -> Design:
    """The design with its base model's commit, so that it means the same weights for ever."""
    from_hub(AutoConfig, design.base_model, revision=design.base_revision)
    if Path(design.base_model).is_dir():
        return design
    config = hf_hub_download(design.base_model, "config.json", revision=design.base_revision)
    return design.model_copy(update={"base_revision": Path(config).parent.name})


def tokenizers_of(design: Design) -> dict[str, bytes]:
    files = {}
    for name, subfolder in zip(design.tokenizers, ("", "qformer_tokenizer"), strict=False):
        tokenizer = from_hub(AutoTokenizer, design.base_model, revision=design.base_revision, subfolder=subfolder)
        files[name] = tokenizer.backend_tokenizer.to_str().encode()
    return files
