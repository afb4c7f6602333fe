"""The public view of a fitted model, for plots, reports, exports, the learner and the command.

`model.view()` gives it. Both kinds have `inputs`, `outputs`, `ranges`, `usual_input`, `n_models`,
`network`, `record` and `shaped`, and read a user's data as the model itself does.
"""

from lmnet.dynamic.fitted import FittedSystem
from lmnet.dynamic.view import DynamicView
from lmnet.regressors.fitted import FittedNetwork
from lmnet.regressors.view import StaticView

__all__ = ["DynamicView", "StaticView", "View", "view_of"]

View = StaticView | DynamicView


def view_of(model: object, refusal: str = "an lmnet model is needed, not") -> View:
    """The view of a model. Anything else is a TypeError: the `refusal`, then the type's name."""
    if not isinstance(model, FittedNetwork | FittedSystem):
        raise TypeError(f"{refusal} {type(model).__name__}")
    return model.view()
