"""A dynamic model in a few lines of plain words."""

from lmnet.dynamic.identification.final import SearchRecord
from lmnet.explain.summary import Text, counted, labels
from lmnet.model.system import System


def summarise(system: System, account: SearchRecord) -> Text:
    n_models = sum(member.loop.network.n_models for member in system.members)
    committee = f" in {len(system.members)} members" if len(system.members) > 1 else ""
    size = "linear" if n_models == 1 else counted(n_models, "local model") + committee
    lines = [
        f"Dynamic model: {account.form}; {size}",
        f"Outputs: {', '.join(labels(system.outputs))}",
        f"Inputs: {', '.join(labels(system.inputs)) or 'none'}",
        f"Fitted to {account.data}." + f" The sample time is {system.dt:.6g}." * account.has_dt,
    ]
    if account.stopped:
        lines.append(f"The search ended early because {account.stopped}.")
    lines += ["", "Free-run error on held-out rows, which also chose the model:"]
    for name, unit, rmse, linear in zip(
        system.outputs.names, system.outputs.units, account.rmse, account.linear_rmse, strict=True
    ):
        suffix = f" {unit}".rstrip()
        lines.append(
            f"  {name}: RMSE {rmse:.4g}{suffix} (the linear baseline: {linear:.4g}{suffix})"
        )
    return Text("\n".join([*lines, f"The linear baseline is {account.linear_form}."]))
