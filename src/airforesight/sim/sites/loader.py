"""Finds a site's files, and loads its terrain through a cache on disk and one in the process."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from platformdirs import user_cache_path

from airforesight.errors import InputError
from airforesight.files import replacing, typed_path
from airforesight.sim.sites.surface import Surface, SurveyRaster, build_surface
from airforesight.sim.terrain.height_field import HeightField
from airforesight.sim.terrain.texture import Texture
from airforesight.sim.terrain.world import TerrainWorld

_CACHE_FORMAT = 1
"""Increase it whenever the same files would give another `Surface`."""
_MAX_CACHED_SITE_COUNT = 8
_HASHED_BYTES = 2**20
_POINT_CLOUD_SUFFIXES, _RASTER_SUFFIXES = (".las", ".laz"), (".tif", ".tiff")


@dataclass(frozen=True, eq=False)
class Site:
    surface: Surface
    world: TerrainWorld


def load_site(path: Path | str) -> Site:
    """Loads a LAS or LAZ file, an orthophoto that has a dsm.tif, or an OpenDroneMap project directory.

    Raises:
        InputError: If the site is missing, damaged, empty, too large, colorless or not georeferenced.
    """
    try:
        paths = _find_files(typed_path(str(path)))
        key = _compute_cache_key(paths)
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be read ({error.strerror}): check the path.") from None
    return _load_files(paths, key)


def _find_files(path: Path) -> tuple[Path, ...]:
    """Returns a point cloud, or an orthophoto and its surface model."""
    if path.is_dir():
        candidates = path / "odm_orthophoto/odm_orthophoto.tif", path / "odm_orthophoto.tif"
        if (orthophoto := next(filter(Path.is_file, candidates), None)) is None:
            raise InputError(
                f"{path} has no odm_orthophoto/odm_orthophoto.tif: give an OpenDroneMap project directory, "
                "an orthophoto, or a LAS or LAZ file."
            )
        path = orthophoto
    if not path.is_file():
        raise InputError(f"site {path} does not exist, or is not a file: check the path.")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty: copy or export it again.")
    if path.suffix.lower() in _POINT_CLOUD_SUFFIXES:
        return (path,)
    if path.suffix.lower() not in _RASTER_SUFFIXES:
        raise InputError(f"{path} is not a site: give a .las, .laz or .tif file, or an OpenDroneMap project directory.")
    for directory in (path.parent, path.absolute().parent.parent / "odm_dem", path.parent / "odm_dem"):
        if (directory / "dsm.tif").is_file():
            return path, directory / "dsm.tif"
    raise InputError(f"{path} has no surface model, dsm.tif, beside it or in ../odm_dem: run OpenDroneMap with --dsm.")


def _compute_cache_key(paths: tuple[Path, ...]) -> str:
    digest = hashlib.sha256(str(_CACHE_FORMAT).encode())
    for path in paths:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            digest.update(f"{status.st_size} {status.st_mtime_ns}".encode() + file.read(_HASHED_BYTES))
    return digest.hexdigest()[:32]


@lru_cache(maxsize=1)
def _load_files(paths: tuple[Path, ...], key: str) -> Site:
    cache_path = user_cache_path("airforesight") / "sites" / f"{key}.npz"
    if (surface := _read_cache(cache_path)) is None:
        surface = build_surface(_read_survey(paths))
        # A full or read-only cache costs only time.
        with suppress(OSError):
            _write_cache(cache_path, surface)
    texture = Texture(surface.texels.shape[:2], surface.texel_m, np.append(surface.background_rgb, 0))
    texture.texels[:] = surface.texels
    texture.update_mip_levels()
    world = TerrainWorld(texture, HeightField(surface.heights_m, surface.spacing_m), surface.is_obstacle)
    # The texture's copy replaces the first, which is then freed.
    return Site(replace(surface, texels=texture.texels), world)


def _read_survey(paths: tuple[Path, ...]) -> SurveyRaster:
    """Imports a reader only here: a town or a cached site needs none of their libraries."""
    if len(paths) == 1:
        from airforesight.sim.sites.point_cloud import read_point_cloud

        return read_point_cloud(paths[0])
    from airforesight.sim.sites.orthophoto import read_orthophoto

    return read_orthophoto(*paths)


def _read_cache(path: Path) -> Surface | None:
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            fields: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        fields["origin_deg"] = tuple(fields["origin_deg"].tolist())
        return Surface(**fields)
    except (OSError, BadZipFile, ValueError, EOFError, KeyError, TypeError):
        return None


def _write_cache(path: Path, surface: Surface) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, **vars(surface))
    for stale_path in sorted(path.parent.glob("[0-9a-f]*.npz"), key=os.path.getmtime)[:-_MAX_CACHED_SITE_COUNT]:
        stale_path.unlink()
