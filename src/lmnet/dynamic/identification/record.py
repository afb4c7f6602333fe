"""What a dynamic model remembers about the search that found it."""

from msgspec import Struct


class SearchRecord(Struct, frozen=True, forbid_unknown_fields=True):
    """Errors are those of free runs through held-out rows, one for each output."""

    is_flat: bool  # the one output was given as a plain vector
    has_dt: bool  # otherwise time is counted in samples
    form: str
    data: str
    stopped: str
    rmse: list[float]
    linear_form: str
    linear_rmse: list[float]
    history: list[tuple[str, int, float]]  # form, local models and NRMSE of all that were tried
