"""The program behind fixtures/logs/mkl2024-onednn3.12-torch.log, recorded with torch 2.13.0.

    ONEDNN_VERBOSE_TIMESTAMP=1 mkltrace run --trace mkl,onednn --log torch.log -- python tools/record_pytorch.py

Each of three steps runs two convolutions and two linear layers forward. The tests count on that.
"""

import torch
from torch import nn

import mkltrace

torch.set_num_threads(1)
features = nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 32, 3, 2, 1, groups=2), nn.Flatten())
classifier = nn.Sequential(nn.Linear(32 * 16 * 16, 64), nn.ReLU(), nn.Linear(64, 10))

with torch.no_grad():
    for _ in range(3):
        with mkltrace.region("features"):
            hidden = features(torch.randn(8, 3, 32, 32))
        with mkltrace.region("classifier"):
            classifier(hidden)
