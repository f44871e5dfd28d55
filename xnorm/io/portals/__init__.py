"""Download cohorts from cBioPortal, GEO, UCSC Xena and the GDC.

Each portal has a module whose ``fetch`` downloads what a cohort needs and returns it as a `Fetched`.
``names`` picks the portal for a name, ``recipes`` builds the papers' cohorts, and ``download`` keeps the cache.
"""

from xnorm.io.portals.protein_atlas import protein_atlas_file

__all__ = ["protein_atlas_file"]
