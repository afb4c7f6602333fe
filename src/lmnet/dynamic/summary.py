"""A dynamic model in a few lines of plain words."""

from lmnet.dynamic.view import DynamicView
from lmnet.explain.summary import Text, counted, labels


def summarise(view: DynamicView) -> Text:
    system, record, n_models = view.system, view.record, view.n_models
    committee = f" in {len(system.members)} members" if len(system.members) > 1 else ""
    size = "linear" if n_models == 1 else counted(n_models, "local model") + committee
    lines = [
        f"Dynamic model: {record.form}; {size}",
        f"Outputs: {', '.join(labels(system.outputs))}",
        f"Inputs: {', '.join(labels(system.inputs)) or 'none'}",
        f"Fitted to {record.data}." + f" The sample time is {system.dt:.6g}." * record.has_dt,
    ]
    if record.stopped:
        lines.append(f"The search ended early because {record.stopped}.")
    lines += ["", "Free-run error on held-out rows, which also chose the model:"]
    for o, name in enumerate(system.outputs.names):
        unit = f" {system.outputs.units[o]}".rstrip()
        rmse, linear = record.rmse[o], record.linear_rmse[o]
        lines.append(f"  {name}: RMSE {rmse:.4g}{unit} (the linear baseline: {linear:.4g}{unit})")
    return Text("\n".join([*lines, f"The linear baseline is {record.linear_form}."]))
