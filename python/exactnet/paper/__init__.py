"""The paper's conditions and claims. They are reconstructed in docs/proofs/criteria.md."""

from ._claims import Claim, claims
from ._criteria import condition_1, lemma_3, lemma_7, lemma_8, lemma_10, lemma_11

__all__ = [
    "Claim",
    "claims",
    "condition_1",
    "lemma_3",
    "lemma_7",
    "lemma_8",
    "lemma_10",
    "lemma_11",
]
