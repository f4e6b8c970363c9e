"""The same training steps in PyTorch, written to be fast: channels-last, one pass for both domains where the
network allows it, a Gram-matrix MMD, the closed-form GADF spectrum and a fused optimiser."""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from jaxfd.nn.wdcnn import LAYERS, UNITS


def gram_and_signs(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    rows = torch.cat([x, y]).float()
    norms = rows.square().sum(1)
    squared = torch.addmm(norms[:, None] + norms, rows, rows.T, alpha=-2).clamp_min(0)
    bandwidth = squared.detach().sum() / (len(rows) * (len(rows) - 1))
    kernel = sum(torch.exp(squared * (-1 / (bandwidth * 2.0**power))) for power in range(-2, 3))
    signs = torch.cat([rows.new_full((len(x),), 1 / len(x)), rows.new_full((len(y),), -1 / len(y))])
    return torch.as_tensor(kernel), signs


def gram_mmd(x: Tensor, y: Tensor) -> Tensor:
    kernel, signs = gram_and_signs(x, y)
    return signs @ kernel @ signs


def _standardised(windows: Tensor) -> Tensor:
    return (windows - windows.mean(-1, keepdim=True)) / windows.std(-1, keepdim=True)


def _wdcnn(settings: SimpleNamespace) -> tuple[nn.Module, int]:
    layers, channels = list[nn.Module](), 1
    for layer, (filters, taps, stride) in enumerate(LAYERS):
        padding = (taps - stride) // 2 if layer < len(LAYERS) - 1 else 0
        conv = nn.Conv2d(channels, filters, (1, taps), (1, stride), (0, padding), bias=False)
        layers, channels = [*layers, conv, nn.BatchNorm2d(filters), nn.MaxPool2d((1, 2)), nn.ReLU()], filters
    flat = nn.Sequential(*layers)(torch.zeros(2, 1, 1, settings.window))[0].numel()
    dense = nn.Flatten(), nn.Linear(flat, UNITS, bias=False), nn.BatchNorm1d(UNITS), nn.ReLU()
    return nn.Sequential(*layers, *dense), UNITS


def _cnn(settings: SimpleNamespace) -> tuple[nn.Module, int]:
    layers: list[nn.Module] = []
    for layer in range(2 * settings.depth):
        shape = (1, settings.filter_length)
        layers.append(nn.Conv2d(settings.filters if layer else 1, settings.filters, shape, padding=(0, shape[1] // 2)))
        layers += [nn.MaxPool2d((1, 2)), nn.ReLU()] if layer % 2 else [nn.ReLU(inplace=True)]
    flat = settings.filters * (settings.window >> settings.depth)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(flat, settings.dense), nn.ReLU()), settings.dense


class NoisyLabelLoss(nn.Module):
    def __init__(self, settings: SimpleNamespace, classes: int) -> None:
        super().__init__()
        self.features, dim = (_wdcnn if settings.network == "wdcnn" else _cnn)(settings)
        self.classifier = nn.Sequential(nn.Dropout(settings.dropout), nn.Linear(dim, classes))
        self.settings, self.classes = settings, classes
        for module in self.features.children():
            if isinstance(module, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(module.weight)

    def forward(self, source: Tensor, labels: Tensor, target: Tensor, head: int) -> Tensor:
        settings, labelled = self.settings, slice(self.settings.batch)
        target = target + torch.randn_like(target) * target.std(-1, keepdim=True) * 10 ** (-settings.snr_db / 20)
        windows = _standardised(torch.cat([source, target]))[:, None, :, None].permute(0, 3, 1, 2)  # channels-last
        source, target = self.features(windows).chunk(2)
        moved = settings.label_noise * torch.rand_like(source[labelled, :1], dtype=torch.float32)
        soft = torch.where(
            functional.one_hot(labels[labelled], self.classes).bool(), 1 - moved, moved / (self.classes - 1)
        )
        loss = functional.cross_entropy(self.classifier(source[labelled]), soft)
        with torch.autocast(source.device.type, enabled=False):
            return loss + gram_mmd(source, target)


def _conv_norm(channels: int, filters: int, taps: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(channels, filters, taps, stride, taps // 2, bias=False), nn.BatchNorm2d(filters))


class _Block(nn.Module):
    def __init__(self, channels: int, filters: int) -> None:
        super().__init__()
        stride = filters // channels
        self.residual = nn.Sequential(
            _conv_norm(channels, filters, 3, stride), nn.ReLU(True), _conv_norm(filters, filters, 3)
        )
        self.shortcut = _conv_norm(channels, filters, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        return self.residual(maps).add_(self.shortcut(maps)).relu_()


class MKDCANLoss(nn.Module):
    def __init__(self, settings: SimpleNamespace, classes: int) -> None:
        super().__init__()
        widths = (64, 64, 64, 128, 128, 256, 256, 512, 512)
        stem = _conv_norm(1, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)
        self.trunk = nn.Sequential(*stem, *map(_Block, widths, widths[1:], strict=False))
        shapes = (512, 256, 1), (256, 256, 3), (256, 256, 1)
        self.branches = nn.ModuleList(
            nn.Sequential(*(nn.Sequential(_conv_norm(*shape), nn.ReLU(True)) for shape in shapes)) for _ in range(2)
        )
        self.classifiers = nn.ModuleList(nn.Linear(256, classes) for _ in range(2))
        self.size, self.points = settings.image_size, settings.image_points

    def images(self, windows: Tensor) -> Tensor:
        points = windows.unflatten(-1, (self.points, -1)).mean(-1)
        low, high = points.aminmax(dim=-1, keepdim=True)
        cos = (2 * points - low - high) / (high - low)
        cos, sin = (torch.fft.fftshift(torch.fft.fft(part), -1) for part in (cos, (1 - cos**2).clamp_min(0).sqrt()))
        left = torch.stack([sin.real, -sin.imag, -cos.real, cos.imag], -1)
        real = left @ torch.stack([cos.real, cos.imag, sin.real, sin.imag], 1)
        imaginary = left @ torch.stack([cos.imag, -cos.real, sin.imag, -sin.real], 1)
        image = torch.hypot(real, imaginary).log1p_()[:, None]
        image = functional.interpolate(image, self.size, mode="bilinear", antialias=True)
        return image.contiguous(memory_format=torch.channels_last)

    def forward(self, source: Tensor, labels: Tensor, target: Tensor, head: int) -> Tensor:
        with torch.autocast(source.device.type, enabled=False):
            source, target = self.images(source), self.images(target)
        own, shared = self.branches[head](self.trunk(source)).mean((2, 3)), self.trunk(target)
        others = [branch(shared).mean((2, 3)) for branch in self.branches]
        first, second = (classify(part).softmax(1) for classify, part in zip(self.classifiers, others, strict=True))
        loss = functional.cross_entropy(self.classifiers[head](own), labels) + (first - second).abs().mean()
        with torch.autocast(source.device.type, enabled=False):
            return loss + gram_mmd(own, others[head])


class Peer(NamedTuple):
    """How PyTorch is run."""

    bfloat16: bool = False
    compiled: bool = False
    graphed: bool = False  # the whole step as one CUDA graph, with a stream for each seed
    batched: bool = False  # the seeds under torch.func.vmap
    seeds: int = 1
    processes: bool = False  # each seed in its own, with one thread


class _Batched(nn.Module):
    """Several seeds' losses under `vmap`, each on its own rows of the batch."""

    def __init__(self, modules: list[nn.Module]) -> None:
        super().__init__()
        stacked, self.first = torch.func.stack_module_state(modules)[0], (modules[0],)
        self.names, self.weights = list(stacked), nn.ParameterList(stacked.values())

    def forward(self, source: Tensor, labels: Tensor, target: Tensor, head: int) -> Tensor:
        def one(weights: dict[str, Tensor], *batch: Tensor) -> Tensor:
            return torch.func.functional_call(self.first[0], weights, (*batch, head))

        batch = (part.unflatten(0, (len(self.weights[0]), -1)) for part in (source, labels, target))
        return torch.vmap(one, randomness="different")(dict(zip(self.names, self.weights, strict=True)), *batch).sum()


def _one_step(settings: SimpleNamespace, data: Any, classes: int, device: str, peer: Peer) -> Callable[[], None]:
    """A function that takes one whole step. It always trains the first head, so `torch.compile` compiles once."""
    kind, together = MKDCANLoss if settings.network == "resnet18" else NoisyLabelLoss, peer.seeds if peer.batched else 1
    modules: list[Any] = [kind(settings, classes).to(device) for _ in range(together)]
    module = _Batched(modules) if peer.batched else modules[0].to(memory_format=torch.channels_last)
    loss = torch.compile(module, dynamic=False) if peer.compiled else module
    parameters = list(module.parameters())
    optimiser = torch.optim.SGD(
        parameters, settings.learning_rate / 10, settings.momentum, weight_decay=settings.weight_decay, fused=True
    )
    source, labels, target = (torch.as_tensor(getattr(data, n), device=device) for n in ("source", "labels", "target"))
    size = (together * max(settings.batch, settings.adapt_batch),)

    def step() -> None:
        rows, others = (torch.randint(count, size, device=device) for count in (source.shape[1], len(target)))
        with torch.autocast(device, torch.bfloat16, enabled=peer.bfloat16, cache_enabled=not peer.graphed):
            value = loss(source[0, rows], labels[0, rows].long(), target[others], 0)
        optimiser.zero_grad()
        value.backward()
        if not math.isinf(settings.clip_norm):
            nn.utils.clip_grad_norm_(parameters, settings.clip_norm)
        optimiser.step()

    return step


def _graphed(steps: list[Callable[[], None]]) -> Callable[[], None]:
    """The steps side by side in one CUDA graph."""
    streams = [torch.cuda.Stream() for _ in steps]

    def all_steps() -> None:
        for stream, step in zip(streams, steps, strict=True):
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                step()
        for stream in streams:
            torch.cuda.current_stream().wait_stream(stream)

    for _ in range(3):  # compiling and tuning cannot be captured
        all_steps()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        all_steps()
    graph.tensors = steps  # type: ignore[attr-defined]  # a graph holds only addresses, so keep their owners alive
    return graph.replay


def stepper(
    settings: SimpleNamespace, data: Any, classes: int, steps: int, device: str, peer: Peer
) -> Callable[[], None]:
    """A function that takes `steps` whole training steps for each of the peer's seeds."""
    torch._dynamo.config.recompile_limit = 256  # past it, later sizes would silently run uncompiled
    each = [_one_step(settings, data, classes, device, peer) for _ in range(1 if peer.batched else peer.seeds)]
    each = [_graphed(each)] if peer.graphed else each

    def run() -> None:
        for step in each * steps:
            step()

    return run
