"""Simulate a test bench for a centrifugal pump, and write its measurements as CSV."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def measure(n_rows=800, seed=0):
    """Power by the affinity laws, with a throttle valve and friction that heat lowers."""
    rng = np.random.default_rng(seed)
    speed = rng.uniform(600, 3000, n_rows)
    valve = rng.uniform(5, 100, n_rows)
    temperature = rng.uniform(10, 80, n_rows)
    relative, opening = speed / 3000, valve / 100
    flow = relative * opening / np.sqrt(0.3 + 0.7 * opening**2)
    hydraulic = relative**2 * (4 * relative + 7 * flow)
    friction = 0.9 * relative**2 * np.exp(-(temperature - 10) / 35)
    power = hydraulic + friction + rng.normal(0, 0.01 + 0.04 * relative)
    return pd.DataFrame(
        {"speed": speed, "valve": valve, "temperature": temperature, "power": power}
    )


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.parent.mkdir(parents=True, exist_ok=True)
    table = measure().round(4).to_csv(index=False, header=False, lineterminator="\n")
    path.write_text("speed,valve,temperature,power\nrpm,%,°C,kW\n" + table, encoding="utf-8")
