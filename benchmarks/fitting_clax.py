"""Time UBM in clax-models on the Yandex log, and score it as `fit` does. Run it where clax-models is installed.

python benchmarks/fitting_clax.py DATA
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from clax import Trainer, UserBrowsingModel
from flax import nnx
from optax import adamw

BATCH, RATE = 512, 0.03

if __name__ == "__main__":
    train, test = (pd.read_csv(Path(sys.argv[1], "clicks", f"yandex-{part}.csv.xz")) for part in ("train", "test"))
    rows = pd.concat([train, test])
    pairs = rows.groupby(["query", "doc"]).ngroup()
    columns = {
        "query_doc_ids": pairs + 1,
        "positions": rows["rank"],
        "clicks": rows["clicked"] * 1.0,
        "mask": pairs >= 0,
    }
    arrays = {name: column.to_numpy().reshape(-1, 10) for name, column in columns.items()}

    def batches(pages):
        return [
            {name: each[pages[at : at + BATCH]] for name, each in arrays.items()} for at in range(0, len(pages), BATCH)
        ]

    fitted = np.random.default_rng(0).permutation(len(train) // 10)
    model = UserBrowsingModel(query_doc_pairs=int(pairs.max()) + 2, positions=10, rngs=nnx.Rngs(0))
    start, cpu = time.perf_counter(), time.process_time()
    Trainer(optimizer=adamw(RATE), epochs=50).train(model, batches(fitted[4 * BATCH :]), batches(fitted[: 4 * BATCH]))
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    held = {name: each[len(fitted) :] for name, each in arrays.items()}
    chances = np.exp(model.predict_conditional_clicks(held))
    score = np.log(np.where(held["clicks"], chances, 1 - chances)).mean()
    print(f"clax-models: {seconds:.1f} s ({cpu:.1f} s of CPU), with compilation; held-out log-likelihood {score:.4f}")
