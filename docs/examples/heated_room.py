"""Write heated_room.csv: 400 runs of a steady-state model of a room's yearly heating demand.

Heat leaves through the wall, the window and the ventilation air, in proportion to the difference
between the thermostat and the outdoor temperature. So the climate interacts with everything that
loses heat, and the colour of the wall, which absorbs a little sun, hardly matters.

    python docs/examples/heated_room.py
"""

from pathlib import Path

import numpy as np
import pandas as pd

RUNS = 400
RANGES = {
    "insulation_cm": (2.0, 20.0),
    "window_area_m2": (2.0, 10.0),
    "air_changes_per_h": (0.3, 1.5),
    "thermostat_C": (18.0, 22.0),
    "outdoor_C": (-2.0, 12.0),
    "wall_absorptance": (0.3, 0.9),
}

FACADE_M2 = 40.0
VOLUME_M3 = 75.0
SEASON_H = 5000.0


def heating_kwh(runs: pd.DataFrame) -> pd.Series:
    wall_u = 1 / (0.4 + runs.insulation_cm / 100 / 0.04)  # W/(m2 K)
    wall = wall_u * (FACADE_M2 - runs.window_area_m2)  # W/K
    window = 2.8 * runs.window_area_m2
    air = 0.33 * VOLUME_M3 * runs.air_changes_per_h
    sun = 0.04 * 60 * runs.wall_absorptance * wall  # W, from 60 W/m2 on the outer surface
    loss = (wall + window + air) * (runs.thermostat_C - runs.outdoor_C)
    return (loss - sun) * SEASON_H / 1000


def sample(runs: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({name: rng.uniform(*ends, runs) for name, ends in RANGES.items()}).round(3)
    table["heating_kWh"] = heating_kwh(table).round(1)
    return table.set_axis(pd.RangeIndex(1, runs + 1, name="run"))


if __name__ == "__main__":
    sample(RUNS, seed=1).to_csv(Path(__file__).with_suffix(".csv"))
