"""Save a trained model as a zip of JSON and NumPy arrays. Opening one never runs code.

docs/saved-models.md describes the file. Read the modules in this order:

- ``schema``: the fields of every model and normalizer. A change to a fitted attribute is made here.
- ``kinds``: how a number, an array or a record is written, and checked when it is read.
- ``estimators``: how a whole model or normalizer is.
- ``archive``: the zip, its checksum and its size limit.
- ``format1``: the migration of files from xnorm 0.1.0.
- ``files``: saving and loading, which put those steps together.
"""

from xnorm.models.saving.archive import FORMAT, is_model_file
from xnorm.models.saving.files import load_model, save_model

__all__ = ["FORMAT", "is_model_file", "load_model", "save_model"]
