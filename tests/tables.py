"""Made-up tables of the kind that people have."""

import numpy as np
import pandas as pd


def passengers(rows=900, seed=0):
    """With categories, gaps, a name and a ticket. Survival depends on all but the last two."""
    rng = np.random.default_rng(seed)
    sex, grade = rng.choice(["female", "male"], rows, p=[0.36, 0.64]), rng.integers(1, 4, rows)
    port = rng.choice(["Cherbourg", "Queenstown", "Southampton"], rows, p=[0.2, 0.1, 0.7])
    age, fare = rng.gamma(5, 6, rows).round(), (rng.lognormal(4, 0.5, rows) / grade).round(2)
    odds = 2.6 * (sex == "female") - 0.9 * grade - 0.03 * age + 0.7 * (port == "Cherbourg") + 1.2
    serials = rng.integers(10_000, 999_999, rows)
    return pd.DataFrame(
        {
            "name": [f"Passenger {i}, of list {seed}" for i in range(rows)],
            "sex": sex,
            "class": grade,
            "age": np.where(rng.random(rows) < 0.2, np.nan, age),
            "ticket": [f"PC {each}" if each % 4 == 0 else str(each) for each in serials],
            "fare": fare,
            "port": np.where(rng.random(rows) < 0.003, None, port),
            "survived": (rng.random(rows) < 1 / (1 + np.exp(-odds))).astype(int),
        }
    )
