"""Turn a model into a file, and a file into a model."""

import json
from pathlib import Path

import pandas as pd

import xnorm
from xnorm.models.normalized import NormalizedLinear
from xnorm.models.saving import archive, format1
from xnorm.models.saving.archive import Document, NewerFormatError
from xnorm.models.saving.estimators import GENE_LIST, UnknownNormalizerError, refuse_unsaved_attributes, type_name
from xnorm.models.saving.kinds import GENES, Location, read_fields, write_fields
from xnorm.models.saving.schema import CLASSES, HEADER_FIELDS, MODELS
from xnorm.models.transfer import TransferClassifier


def save_model(model: TransferClassifier | NormalizedLinear, path: str | Path) -> None:
    """Write a fitted model to a file that every later xnorm can open.

    Parameters
    ----------
    model : TransferClassifier or NormalizedLinear
        Its normalizer, frozen or not, must be of a class in `method_table`, or a Pipeline of those.
    path : str or Path
        An existing file is replaced.

    Examples
    --------
    >>> import pathlib, tempfile, xnorm
    >>> model = xnorm.TransferClassifier().fit(xnorm.load("brca_gse3143"), "er")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     xnorm.save_model(model, f"{folder}/er.xnorm")
    ...     [path.name for path in pathlib.Path(folder).iterdir()]
    ['er.xnorm']
    """
    model_type = type_name(model, MODELS)
    if model_type is None or not hasattr(model, "classes_"):
        raise ValueError("Only a fitted TransferClassifier or NormalizedLinear can be saved.")
    try:
        document = _to_document(model, model_type)
        # A file that would be refused must fail now, while the model is still at hand.
        header_as_read = json.loads(json.dumps(document.header))
        _to_model(Document(header_as_read, document.arrays))
    except ValueError as error:
        raise ValueError(f"This model cannot be saved: {error}.") from None
    archive.write_archive(document, Path(path))


def load_model(path: str | Path) -> TransferClassifier | NormalizedLinear:
    """Read a model that `save_model` wrote, in this or any earlier release.

    A damaged or edited file is refused, and so is one in a newer format. No code in the file is run.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    TransferClassifier or NormalizedLinear

    Examples
    --------
    >>> import tempfile, xnorm
    >>> model = xnorm.NormalizedLinear("z").fit(xnorm.load("brca_gse3143"), "er")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     xnorm.save_model(model, f"{folder}/er.xnorm")
    ...     loaded = xnorm.load_model(f"{folder}/er.xnorm")
    >>> loaded
    NormalizedLinear(normalizer='z')
    >>> loaded.predict(xnorm.load("brca_gse1992"))[:2].tolist()
    ['Positive', 'Negative']
    """
    file_name = Path(path).name
    with open(path, "rb") as file:
        try:
            return _open_document(archive.read_archive(file))
        except MemoryError:
            raise
        except (NewerFormatError, UnknownNormalizerError) as error:
            raise ValueError(f"{file_name} {error}") from None
        except Exception as error:  # damage can surface as almost any error, in zipfile, json or NumPy
            cause = str(error)
            if isinstance(error, KeyError):
                cause = f"missing or unknown: {error}"
            raise ValueError(
                f"{file_name} is damaged, or is not an xnorm model ({cause}). Copy it again, or train it again."
            ) from None


def _open_document(saved: Document) -> TransferClassifier | NormalizedLinear:
    try:
        document = saved
        if saved.header["format"] == 1:
            document = format1.migrate(saved)
        model = _to_model(document)
    except UnknownNormalizerError:
        archive.verify_checksum(saved)  # the name may be unknown because it is damaged
        raise
    archive.verify_checksum(saved)  # last, since the other checks can name the part that is wrong
    return model


def _to_document(model: TransferClassifier | NormalizedLinear, model_type: str) -> Document:
    schema = MODELS[model_type]
    in_header = {field.attribute for field in HEADER_FIELDS}
    refuse_unsaved_attributes(model, [name for name in schema.undeclared(model) if name not in in_header])

    location = Location(arrays={}, genes=getattr(model, GENE_LIST.attribute))
    header = {
        "format": archive.FORMAT,
        "xnorm": xnorm.__version__,
        **write_fields([*HEADER_FIELDS, GENE_LIST], model, location),
        "model": {"type": model_type, **write_fields(schema.fields(is_fitted=True), model, location)},
    }
    return Document(header, location.arrays)


def _to_model(document: Document) -> TransferClassifier | NormalizedLinear:
    header = read_fields([*HEADER_FIELDS, GENE_LIST], document.header, Location(document.arrays, pd.Index([])))
    lengths = {GENES: len(header["genes"]), CLASSES: len(header["classes"])}
    stored = document.header["model"]
    model = MODELS[stored["type"]].read(stored, Location(document.arrays, header["genes"], lengths))
    for field in HEADER_FIELDS:
        setattr(model, field.attribute, header[field.name])
    return model
