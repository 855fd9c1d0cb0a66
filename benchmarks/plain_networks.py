"""Both networks as a first transcription in PyTorch would have them: float32, eager, and every default."""

import math

import torch
from torch import nn
from torch.nn import functional


def block(before, after, kernel, padding):
    return [nn.Conv3d(before, after, kernel, padding=padding, bias=False), nn.BatchNorm3d(after), nn.ReLU()]


class DeepProfiler(nn.Module):
    def __init__(self, channels, features):
        super().__init__()
        layers = []
        for number, (before, after) in enumerate(zip((2, *channels), channels, strict=False), start=1):
            layers += block(before, after, 3, 1) + [nn.MaxPool3d(2)] * (number in (2, 4, 6))
        self.encoder = nn.Sequential(*layers, nn.AdaptiveAvgPool3d(1), nn.Flatten())
        self.score, self.decoder = nn.Linear(channels[-1], 1), nn.Linear(channels[-1], features)

    def forward(self, patches):
        fingerprint = self.encoder(patches)
        return torch.cat([self.score(fingerprint), self.decoder(fingerprint)], dim=1)


class NodeNet(nn.Module):
    def __init__(self, inputs, channels, dense, dropout, patch):
        super().__init__()
        kernels = [5, 3, 3, 3, 3, 3, 2, 3, 3, (3, 3, 1), (3, 3, 1), (3, 3, 1)]
        layers = []
        for number, (before, after, kernel) in enumerate(zip((inputs, *channels), channels, kernels, strict=False), 1):
            layers += [*block(before, after, kernel, "same" if number > 7 else 0), nn.Dropout(dropout)]
            layers += {5: [nn.MaxPool3d(2)], 8: [nn.MaxPool3d(3, 2)]}.get(number, [])
        self.convolutions = nn.Sequential(*layers, nn.Flatten())
        left = math.prod(((n - 12) // 2 - 6) // 2 + 1 for n in patch)
        self.dense = nn.Sequential(nn.Linear(channels[-1] * left, dense), nn.ReLU(), nn.Linear(dense, 2))

    def forward(self, patches):
        return self.dense(self.convolutions(patches)).diff(dim=1)


def middle(around, shape, shift=(0, 0, 0)):
    start = [(n - m) // 2 + s for n, m, s in zip(around.shape[1:], shape, shift, strict=True)]
    return around[(slice(None), *(slice(a, a + n) for a, n in zip(start, shape, strict=True)))]


def augmented(around, shape, how, rng):
    if how.max_rotation_degrees:
        angle, (a, b) = math.radians(rng.uniform(-1, 1) * how.max_rotation_degrees), rng.choice(3, 2, replace=False)
        turn = torch.eye(3, 4)
        turn[a, a], turn[a, b], turn[b, a], turn[b, b] = (
            math.cos(angle),
            -math.sin(angle),
            math.sin(angle),
            math.cos(angle),
        )
        scale = (torch.tensor(shape) / torch.tensor(around.shape[1:])).flip(0)
        turn = (turn * torch.cat([scale, torch.ones(1)])).to(around.device)
        points = functional.affine_grid(turn[None], (1, len(around), *shape), False)
        patch = functional.grid_sample(around[None], points, align_corners=False)[0]
    else:
        patch = middle(around, shape, [rng.integers(-most, most + 1) for most in how.max_shift])
    return patch.flip([1 + "xyz".index(axis) for axis in how.flip if rng.random() < 0.5])


def train(network, surroundings, shape, loss, split, how, rng, device, after_epoch):
    optimiser = torch.optim.Adam(network.to(device).parameters(), how.learning_rate, weight_decay=how.weight_decay)
    for _ in range(how.epochs):
        network.train()
        for rows in rng.permutation(split.train).reshape(-1, how.batch_size):
            batch = torch.stack([augmented(surroundings[row], shape, how.augmentation, rng) for row in rows])
            optimiser.zero_grad()
            loss(network(batch.to(device)).cpu(), rows)["total"].backward()
            optimiser.step()
        loss(infer(network, surroundings, shape, split.validation, how.batch_size, device), split.validation)
        after_epoch()


@torch.no_grad()
def infer(network, surroundings, shape, rows, batch_size, device):
    network.eval().to(device)
    batches = (rows[first : first + batch_size] for first in range(0, len(rows), batch_size))
    patches = (torch.stack([middle(surroundings[row], shape) for row in batch]) for batch in batches)
    return torch.cat([network(batch.to(device)) for batch in patches]).cpu()
