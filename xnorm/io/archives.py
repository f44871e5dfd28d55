"""Unpack tar and zip archives safely."""

import re
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

ENDINGS = (".tar.gz", ".tgz", ".tar", ".zip")
MAX_BYTES = 50_000_000_000
# Large files of a cBioPortal study that hold no expression, and files that every GDC download repeats.
UNUSED = re.compile(
    r"\.|annotations\.txt|data_(?!clinical|mrna|expr|rna|RNA)(mutation|methyl|cna|log2|linear|sv|rppa|protein|phospho)"
)


def unpack(archive: Path, folder: Path) -> None:
    """Copy an archive's regular files straight into ``folder``.

    Only the last part of each name is used and links are skipped, so nothing can land elsewhere.
    """
    total = 0
    try:
        for name, size, content in _members(archive):
            name, total = re.split(r"[/\\:]", name)[-1], total + size
            if total > MAX_BYTES:
                raise ValueError(f"It unpacks to more than {MAX_BYTES / 1e9:.0f} GB.")
            if not name or UNUSED.match(name):
                continue
            if (folder / name).exists() and name.startswith(("data_", "expression", "samples")):
                raise ValueError(f"It holds {name} twice. Unpack it, and read one of its folders.")
            with open(folder / name, "wb") as file:
                shutil.copyfileobj(content, file)
    except (tarfile.TarError, zipfile.BadZipFile) as error:
        raise ValueError(f"The archive is truncated or damaged ({error}). Download it again.") from None


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | Any]]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as bundle:
            yield from ((entry.filename, entry.file_size, bundle.open(entry)) for entry in bundle.infolist())
    else:
        with tarfile.open(archive) as tar:
            yield from ((entry.name, entry.size, tar.extractfile(entry)) for entry in tar if entry.isfile())
