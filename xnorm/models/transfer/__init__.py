"""The recommended classifier for a new platform. docs/transfer.md gives its equations in one place.

Read the modules in this order:

- ``classifier``: the steps of fitting and predicting.
- ``discriminant``: what training keeps, and the gene weights that give a sample its class scores.
- ``new_platform``: what a new platform does to those scores, and a first estimate of its offset.
- ``mixture``: the likelihood and priors of a new cohort, and the EM algorithm that fits them.
- ``reliability``: when not to trust the result.
- ``constants``: every constant of the model.
"""

from xnorm.models.transfer.classifier import TransferClassifier
from xnorm.models.transfer.reliability import Assessment, TransferWarning

__all__ = ["Assessment", "TransferClassifier", "TransferWarning"]
