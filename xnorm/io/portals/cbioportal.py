"""Studies from cBioPortal's data hub."""

from xnorm.io.portals.download import download
from xnorm.io.portals.fetched import Fetched


def fetch(name: str) -> Fetched:
    """Fetch ``study`` or ``study/expression_file``."""
    study, _, file = name.partition("/")
    archive = download(f"https://datahub.assets.cbioportal.org/{study}.tar.gz", f"cbioportal/{study}.tar.gz")
    return Fetched({"path": archive, "values": file or None})
