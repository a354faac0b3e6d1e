"""Training a `cnn` model with torch."""

import hashlib
import os
from copy import deepcopy
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch import nn

from studylock.pipeline.datasets.population import Floats
from studylock.pipeline.models.trained.cnn import CnnModel
from studylock.pipeline.models.trained.fold import FoldData, Prediction
from studylock.specs.errors import RunError

_SEEDING = Lock()  # layers draw their first weights from a generator that all threads share


def learn(model: CnnModel, data: FoldData) -> Prediction:
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # needed for deterministic CUDA
    torch.use_deterministic_algorithms(True)
    torch.set_num_threads(1)
    device = "cuda" if torch.cuda.is_available() else "cpu"

    mean, spread = 0.0, 1.0  # per-subject signals come already scaled
    if model.normalisation == "global":
        mean, spread = data.training.inputs.mean((0, 1)), data.training.inputs.std((0, 1))

    def prepare(signals: Floats) -> Any:
        scaled = (signals - mean) / np.where(np.greater(spread, 0), spread, 1)
        return torch.tensor(scaled.transpose(0, 2, 1), dtype=torch.float32).contiguous().to(device)

    inputs = prepare(data.training.inputs)
    truths = torch.tensor(data.training.truths, device=device)
    with _SEEDING, torch.random.fork_rng(devices=[]):
        torch.manual_seed(model.first_seed)
        network = build_network(model, inputs.shape[1], data.label_count).to(device)
    weights = torch.tensor(_class_weights(model, data), dtype=torch.float32, device=device)
    optimiser = torch.optim.Adam(
        network.parameters(), model.learning_rate, weight_decay=model.weight_decay
    )
    shuffler = torch.Generator().manual_seed(model.first_seed)

    best_loss, best_epoch, best_state = float("inf"), 0, None
    for epoch in range(1, model.max_epochs + 1):
        network.train()
        for rows in torch.randperm(len(inputs), generator=shuffler).split(model.batch_size):
            optimiser.zero_grad()
            _loss(network(inputs[rows]), truths[rows], weights).backward()
            optimiser.step()
        if data.validation is None:
            best_epoch = epoch
            continue
        logits = _logits(network, prepare(data.validation.inputs))
        loss = float(_loss(logits, torch.tensor(data.validation.truths, device=device), weights))
        if loss < best_loss:
            best_loss, best_epoch, best_state = loss, epoch, deepcopy(network.state_dict())
        elif epoch - best_epoch >= model.patience:
            break
    if best_state:
        network.load_state_dict(best_state)

    probabilities = _logits(network, prepare(data.test)).double().softmax(1).cpu().numpy()
    if not np.isfinite(probabilities).all():
        raise RunError("The CNN diverged. Lower its `learning_rate`.")
    state = b"".join(tensor.cpu().numpy().tobytes() for tensor in network.state_dict().values())
    details = {
        "epochs": epoch,
        "checkpoint": best_epoch,
        "device": device,
        "weights_hash": hashlib.sha256(state).hexdigest(),
    }
    return Prediction(probabilities.argmax(1), probabilities, details)


def build_network(model: CnnModel, channels: int, label_count: int) -> Any:
    layers = []
    for block in model.blocks:
        convolution = nn.Conv1d(channels, block.channels, block.kernel, padding="same")
        layers += [convolution, nn.BatchNorm1d(block.channels), nn.ReLU()]
        if block.pool > 1:
            layers.append(nn.MaxPool1d(block.pool))
        channels = block.channels
    return nn.Sequential(
        *layers, nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(channels, label_count)
    )


def _class_weights(model: CnnModel, data: FoldData) -> Floats:
    counts = np.bincount(data.training.truths, minlength=data.label_count)
    if model.class_weights == "none":
        return np.ones(data.label_count)
    return np.where(counts > 0, counts.sum() / (data.label_count * counts.clip(1)), 0.0)


def _loss(logits: Any, truths: Any, weights: Any) -> Any:
    """Weighted cross-entropy, written out because torch's own has no repeatable CUDA kernel."""
    weighted = nn.functional.one_hot(truths, len(weights)) * weights
    return -(weighted * logits.log_softmax(1)).sum() / weighted.sum()


def _logits(network: Any, inputs: Any) -> Any:
    network.eval()
    with torch.no_grad():
        return torch.cat([network(batch) for batch in inputs.split(512)])
