"""Name samples whose columns are headed by the paths of their BAM files, as featureCounts leaves them."""

import re

import pandas as pd

from xnorm.io.joining import share_named

ALIGNMENT_ENDING = re.compile(r"(?i)\.(bam|sam|cram)$")
# What STAR, samtools and Picard pipelines add to a sample's name.
PROCESSING_ENDING = re.compile(r"([._-]?Aligned(\.sortedByCoord)?\.out|[._-](sorted|sort|markdup|dedup))+$")


def name_by_file(paths: list[str], samples: pd.DataFrame | None, notes: list[str]) -> list[str]:
    """Shorten BAM paths to their files' names, unless that makes two alike or the sample table spells them otherwise.

    Examples
    --------
    >>> name_by_file(["/data/S1.sorted.bam", "/data/S2.sorted.bam"], None, [])
    ['S1', 'S2']
    """
    if not all(ALIGNMENT_ENDING.search(path) for path in paths):
        return paths
    parts = [["", *re.split(r"[/\\]", path)] for path in paths]
    files = [part[-1] for part in parts]
    folders = [part[-2] for part in parts]
    stems = [ALIGNMENT_ENDING.sub("", file) for file in files]
    bare_names = [PROCESSING_ENDING.sub("", stem) for stem in stems]

    spellings = [bare_names, stems, paths, files, folders]
    usable = [names for names in spellings if all(names) and len(set(names)) == len(names)]
    if not usable:
        return paths
    names = usable[0]
    if samples is not None:
        names = max(usable, key=lambda spelling: share_named(samples, spelling))
    if names != paths:
        notes.append(f"named the samples after their files, such as {names[0]!r} for {paths[0]!r}")
    return names
