"""Draw the picture on the front page."""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import lmnet

rng = np.random.default_rng(0)
X = pd.DataFrame({"speed": rng.uniform(800, 6000, 250)})
share = X["speed"] / 6000
y = (90 + 150 * np.tanh(5 * share - 1) - 260 * np.maximum(share - 0.62, 0)).rename(
    "torque"
) + rng.normal(0, 2.5, 250)
X.attrs["units"], y.attrs["units"] = {"speed": "1/min"}, {"torque": "Nm"}
model = lmnet.HilomotRegressor(4).fit(X, y.rename("torque"))

figure, (top, bottom) = plt.subplots(
    2, sharex=True, figsize=(8, 4), height_ratios=(2.6, 1), layout="constrained"
)
top.scatter(X["speed"], y, 5, "0.6", label="Measured")
lmnet.plot.local_models(model, ax=top).set_xlabel("")
lmnet.plot.validities(model, ax=bottom).set_ylim(0, 1.35)
for ax in (top, bottom):
    ax.spines[["top", "right"]].set_visible(False)
figure.align_ylabels()
figure.savefig(f"{sys.argv[1]}/overview.png", dpi=100)
