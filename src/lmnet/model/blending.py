"""Blending local models by their validities.

Validities are (models, rows): dense, or sparse where a partition has compact support. These
functions take both, and on sparse ones they touch only the active local models.
"""

from typing import TypeAlias

import numpy as np
from scipy.sparse import csc_array

from lmnet.model.arrays import Floats, Ints

Validity: TypeAlias = Floats | csc_array


def dense(validity: Validity) -> Floats:
    return validity if isinstance(validity, np.ndarray) else validity.toarray()


def entries(validity: csc_array) -> tuple[Ints, Ints, Floats]:
    """The local model, the row and the value of each stored validity, in the order of the rows."""
    rows = np.repeat(np.arange(validity.shape[1]), np.diff(validity.indptr))
    return validity.indices, rows, validity.data


def with_values(validity: csc_array, values: Floats) -> csc_array:
    return csc_array((values, validity.indices, validity.indptr), shape=validity.shape)


def mix(table: Floats, validity: Validity) -> Floats:
    """A table (models, ...) blended at each row: (..., rows)."""
    return (table.reshape(len(table), -1).T @ validity).reshape(*table.shape[1:], -1)


def blend(coefficients: Floats, validity: Validity, terms: Floats) -> Floats:
    """The outputs (outputs, rows) for coefficients (models, outputs, terms)."""
    return np.einsum("otn,tn->on", mix(coefficients, validity), terms)


def active_outputs(coefficients: Floats, validity: csc_array, terms: Floats) -> Floats:
    """(entries, outputs): each active local model's own outputs."""
    models, rows, _ = entries(validity)
    return np.einsum("eot,te->eo", coefficients[models], terms[:, rows])


def sum_by_row(validity: csc_array, values: Floats) -> Floats:
    """(columns, rows) from (entries, columns). Every row has an entry."""
    return np.add.reduceat(values, validity.indptr[:-1]).T
