"""Unpack tar and zip archives safely."""

import re
import shutil
import tarfile
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from xnorm.io import layouts
from xnorm.io.layouts.base import Layout, Reading
from xnorm.io.layouts.folder import COHORT_FOLDER
from xnorm.io.source import Source

ENDINGS = (".tar.gz", ".tgz", ".tar", ".zip")
MAX_BYTES = 50_000_000_000  # a small archive must not be able to fill the disk
# Large files of a cBioPortal study that hold no expression, and files that every GDC download repeats.
UNUSED = re.compile(
    r"\.|annotations\.txt|MANIFEST\.txt"
    r"|data_(?!clinical|mrna|expr|rna|RNA)(mutation|methyl|cna|log2|linear|sv|rppa|protein|phospho)"
)
# Files that mark their folder as a cBioPortal study or a cohort folder.
COHORT_MARKS = re.compile(r"meta_.*\.txt$|data_clinical.*\.txt$|(?i:expression)\.")

Location = tuple[str, ...]  # a member's folders inside the archive, then its name


def unpack(archive: Path, folder: Path) -> None:
    """Copy an archive's regular files into ``folder``.

    Links are skipped, as are the parts of a name that lead upward, so nothing can land elsewhere.
    """
    # A subfolder may come before its study's own files, so choose only once every name is known.
    with tempfile.TemporaryDirectory(dir=folder) as staging:
        copies = _copy_members(archive, Path(staging))
        for location, destination in _destinations(list(copies)).items():
            target = folder.joinpath(*destination)
            if target.exists():
                raise _held_twice(target.name)
            target.parent.mkdir(parents=True, exist_ok=True)
            copies[location].replace(target)


def _destinations(locations: list[Location]) -> dict[Location, Location]:
    """Put all files in one folder, unless they share their names as the files in salmon's folders do."""
    cohort_folders = {location[:-1] for location in locations if COHORT_MARKS.match(location[-1])}
    names = {location[-1] for location in locations}
    if not cohort_folders and len(names) < len(locations):
        n_shared = 0  # the outer folders that hold everything
        while len({location[: n_shared + 1] for location in locations}) == 1:
            n_shared += 1
        return {location: location[n_shared:] for location in locations}

    # The subfolders of a study or cohort folder are left out: a study's normals/ repeats its file names.
    destinations = {}
    for location in locations:
        outer_folders = {location[:depth] for depth in range(len(location) - 1)}
        if not outer_folders & cohort_folders:
            destinations[location] = location[-1:]
    return destinations


def _copy_members(archive: Path, staging: Path) -> dict[Location, Path]:
    """Copy each useful member to a numbered file, reading the archive once."""
    copies = {}
    total_bytes = 0
    try:
        for number, (name, size, content) in enumerate(_members(archive)):
            total_bytes += size
            if total_bytes > MAX_BYTES:
                raise ValueError(f"It unpacks to more than {MAX_BYTES / 1e9:.0f} GB.")
            *folders, file_name = re.split(r"[/\\:]", name)
            if not file_name or UNUSED.match(file_name):
                continue
            location = (*(part for part in folders if part.strip(". ")), file_name)
            copies[location] = staging / str(number)
            with open(copies[location], "wb") as file:
                shutil.copyfileobj(content, file)
    except (tarfile.TarError, zipfile.BadZipFile) as error:
        raise ValueError(f"The archive is truncated or damaged ({error}). Download it again.") from None
    return copies


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Yield each member's name, unpacked size and content. A tar file's links and devices are skipped."""
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as bundle:
            for entry in bundle.infolist():
                yield entry.filename, entry.file_size, bundle.open(entry)
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            content = tar.extractfile(member) if member.isfile() else None
            if content is not None:
                yield member.name, member.size, content


def _held_twice(name: str) -> ValueError:
    return ValueError(f"It holds {name} twice. Unpack it, and read one of its folders.")


def _refuse_repeated_names(folder: Path) -> None:
    counts = Counter(path.name for path in folder.rglob("*") if path.is_file())
    for name, count in counts.items():
        if count > 1:
            raise _held_twice(name)


def _read_archive(source: Source) -> Reading:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, source.stem.strip(". ") or "archive")  # a sample may be named after its folder
        folder.mkdir()
        unpack(source.path, folder)
        unpacked = source.at(folder)
        layout = layouts.recognize(unpacked)
        if layout is COHORT_FOLDER:
            _refuse_repeated_names(folder)
        reading = layout.read(unpacked)
    reading.files = []  # the archive stands for its contents
    return reading


LAYOUTS: list[Layout] = [Layout("archive", lambda source: source.ends_with(*ENDINGS), _read_archive)]
