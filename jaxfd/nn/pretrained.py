"""Import ImageNet weights for the ResNet-18 trunk from a safetensors file in timm's or torchvision's names."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from flax import traverse_util

from jaxfd.errors import InputError
from jaxfd.files import file_digest
from jaxfd.nn.norm import EPSILON
from jaxfd.nn.resnet import STAGE_CHANNELS

EARLY_STAGES = ("stem", "block0", "block1")


def weights_file(source: str) -> Path:
    """`source` itself if it is a file, and otherwise the weights of that Hugging Face model."""
    if Path(source).is_file():
        return Path(source)
    if source.endswith(".safetensors") or source.count("/") != 1 or source.startswith((".", "/")):
        raise InputError(f"`pretrained` {source} is neither a file nor a model name such as timm/resnet18.a1_in1k")
    return _downloaded(source)


@functools.cache
def _downloaded(source: str) -> Path:
    """Asked for once, so that a study's later runs need no network, and start from the weights that were hashed."""
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(source, "model.safetensors"))
    except Exception as error:  # its HTTP library's errors share no base class with its own
        raise InputError(
            f"could not get {source} from Hugging Face ({type(error).__name__}): "
            "download its model.safetensors and give that file as `pretrained`"
        ) from error


def _layers() -> dict[str, tuple[str, str, tuple[int, ...]]]:
    """Each of our layers, with the names of its convolution and its norm in the file, and its kernel's shape."""
    layers = {"stem": ("conv1", "bn1", (64, 3, 7, 7))}
    for stage, (before, width) in enumerate(zip((64, *STAGE_CHANNELS), STAGE_CHANNELS, strict=False)):
        for block in range(2):
            ours, theirs = f"block{stage}_{block}", f"layer{stage + 1}.{block}"
            layers[f"{ours}/first"] = f"{theirs}.conv1", f"{theirs}.bn1", (width, width if block else before, 3, 3)
            layers[f"{ours}/second"] = f"{theirs}.conv2", f"{theirs}.bn2", (width, width, 3, 3)
            if stage and not block:
                layers[f"{ours}/shortcut"] = f"{theirs}.downsample.0", f"{theirs}.downsample.1", (width, before, 1, 1)
    return dict(layers)


def _gain_to_he_scale(kernel: np.ndarray) -> np.float32:
    """Under batch norm a kernel's scale changes nothing but its rate of learning, which falls as its square. Trained
    kernels can be ten times the scale that our rate was chosen for."""
    return np.sqrt(2 / kernel[0].size / (np.square(kernel, dtype=np.float32).mean() or 1))


def trunk_variables(path: Path) -> dict[str, Any]:
    """The trunk's `params` and `batch_stats`: the same function as the file's, with kernels of He's scale."""
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    flat = {}
    try:
        tensors = load_file(path)
        for ours, (conv, norm, shape) in _layers().items():
            kernel = tensors[f"{conv}.weight"]
            if kernel.shape != shape:
                raise KeyError(f"{conv}.weight has shape {kernel.shape}, not {shape}")
            if ours == "stem":  # a grey image is the same in all three colours
                kernel = kernel.sum(1, keepdims=True, dtype=np.float32)
            gain = _gain_to_he_scale(kernel)
            flat[f"params/{ours}/kernel"] = gain * kernel.transpose(2, 3, 1, 0)
            flat[f"params/{ours}/norm/scale"] = tensors[f"{norm}.weight"]
            flat[f"params/{ours}/norm/bias"] = tensors[f"{norm}.bias"]
            flat[f"batch_stats/{ours}/norm/mean"] = gain * tensors[f"{norm}.running_mean"]
            flat[f"batch_stats/{ours}/norm/var"] = gain**2 * (tensors[f"{norm}.running_var"] + EPSILON) - EPSILON
        if "layer1.2.conv1.weight" in tensors:
            raise KeyError("it is a deeper ResNet")
    except (SafetensorError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is not a safetensors file of ResNet-18 as timm or torchvision save it: {error}"
        ) from error
    return traverse_util.unflatten_dict({name: leaf.astype(np.float32) for name, leaf in flat.items()}, sep="/")


def with_unit_norms(variables: dict[str, Any]) -> dict[str, Any]:
    """Each norm's scale and bias, divided so that its scales have a root mean square of 1, as they do from scratch.

    That keeps what each channel responds to, and how strongly beside its neighbours.
    """
    flat = traverse_util.flatten_dict(variables, sep="/")
    for layer in _layers():
        scale, bias = f"params/{layer}/norm/scale", f"params/{layer}/norm/bias"
        size = np.sqrt(np.square(flat[scale]).mean()) or 1
        flat[scale], flat[bias] = flat[scale] / size, flat[bias] / size
    return traverse_util.unflatten_dict(flat, sep="/")


def first_layers(source: str) -> dict[str, Any]:
    """What a run starts from. The later stages look for things in photographs, and are better learnt anew."""
    variables = with_unit_norms(trunk_variables(weights_file(source)))
    early = [name for name in variables["params"] if name.startswith(EARLY_STAGES)]
    return {kind: {name: layers[name] for name in early} for kind, layers in variables.items()}


def weights_hash(source: str) -> str:
    """Runs that took all of the file's weights, as they were, have its bare digest, and so never share a table."""
    return f"{file_digest(weights_file(source))[:16]}, early layers"
