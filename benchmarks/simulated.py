"""Simulated decisions, in the form that scoring takes them."""

from dataclasses import fields

import numpy as np

from studylock.pipeline.stats.sample import Sample


def sample(truth, choices, labels, cluster=None, vectors=None):
    """`choices` and `vectors` have one item for each run."""
    runs, size = len(choices), len(truth)
    rows = np.arange(runs * size)
    matrix = None if vectors is None else np.concatenate(vectors)
    known = {
        "labels": list(map(str, range(labels))),
        "subjects": None if cluster is None else list(map(str, range(cluster.max() + 1))),
        "runs": list(map(str, range(runs))) * (runs > 1),
        "load_units": lambda wanted: wanted % size,
        "row": rows,
        "run": rows // size if runs > 1 else np.broadcast_to(0, size),
        "cluster": np.broadcast_to(0, len(rows)) if cluster is None else np.tile(cluster, runs),
        "truth": np.tile(truth, runs),
        "choice": np.concatenate(choices),
    }
    found = Sample(**dict.fromkeys(each.name for each in fields(Sample)) | known)
    return found if matrix is None else found.with_vectors(matrix)
