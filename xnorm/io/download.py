"""Download files into a cache, whole or not at all."""

import gzip
import os
import warnings
import zlib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from tqdm import tqdm
from urllib3.util import Retry

with warnings.catch_warnings(action="ignore"):  # in a notebook, it warns about optional widgets
    import pooch

pooch.get_logger().setLevel("WARNING")


class NotOnPortalError(OSError):
    """The portal answered that it has no such file, or refused to give it."""


def cache_folder() -> Path:
    """Return ``$XNORM_CACHE``, or the system's usual place for caches."""
    return Path(os.environ.get("XNORM_CACHE") or pooch.os_cache("xnorm"))


def get(url: str, advice: str = "", **options: Any) -> requests.Response:
    """Send a request, again if the portal is busy. With ``$XNORM_MIRROR``, it goes to MIRROR/host/path."""
    mirror, session = os.environ.get("XNORM_MIRROR"), requests.Session()
    retry = Retry(
        3, connect=0, read=0, backoff_factor=0.3, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False
    )
    for scheme in ("http://", "https://"):
        session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
    try:
        address = f"{mirror.rstrip('/')}/{url.partition('://')[2]}" if mirror else url
        response = session.get(address, timeout=(5, 120), **options)
    except requests.RequestException:
        raise ConnectionError(f"Cannot reach {urlsplit(url).netloc}. {advice}".strip()) from None
    if not response.ok:
        said = response.json().get("message", "") if "json" in response.headers.get("content-type", "") else ""
        failure = NotOnPortalError if response.status_code in (403, 404) else ConnectionError
        raise failure(f"{url} answered {response.status_code} {response.reason}. {said} {advice}".strip())
    return response


def download(url: str, place: str, md5: str | None = None, page: bool = False) -> Path:
    """Return the cached file at ``place``, downloading it first if it is absent or fails its checksum.

    An HTML page counts as a failure, unless ``page`` is set.
    """
    target = cache_folder() / place
    if not target.resolve().is_relative_to(cache_folder().resolve()):
        raise ValueError(f"{place!r} is not a usable file name.")
    advice = f"Download {url} yourself and save it as {target}"

    def save(url: str, file: str, _: Any) -> None:
        with get(url, advice, stream=True) as response, open(file, "wb") as output:
            size = int(response.headers.get("content-length", 0)) or None
            with tqdm(desc=target.name, total=size, unit="B", unit_scale=True, delay=1, leave=False) as bar:
                # A portal may label a .gz file as gzip-encoded, and it must then stay packed.
                unpacked = target.suffix == ".gz" and response.headers.get("content-encoding") == "gzip"
                for chunk in iter(lambda: response.raw.read(2**20), b"") if unpacked else response.iter_content(2**20):
                    bar.update(output.write(chunk))
        _check_whole(Path(file), target.suffix == ".gz", page)

    store = pooch.Pooch(target.parent, "", {target.name: md5 and f"md5:{md5}"}, {target.name: url}, retry_if_failed=2)
    try:
        return Path(store.fetch(target.name, downloader=save))
    except (ValueError, requests.RequestException) as error:  # the last of three tries
        cause = "its checksum is wrong" if "hash of downloaded" in str(error) else f"it came incomplete ({error})"
        raise ConnectionError(f"The download of {target.name} failed: {cause}. {advice}") from None


def _check_whole(file: Path, packed: bool, page: bool) -> None:
    with open(file, "rb") as content:
        start = content.read(200).lstrip().lower()
    if not start or (not page and start.startswith((b"<!doctype html", b"<html"))):
        raise ValueError("the portal sent an HTML page or nothing in its place")
    try:
        with gzip.open(file) as content:
            while packed and content.read(2**24):
                pass
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise ValueError("the gzip stream is truncated") from None
