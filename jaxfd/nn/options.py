"""The options of each network."""

import dataclasses

from jaxfd.options import option


@dataclasses.dataclass(frozen=True)
class NetworkOptions:
    network: str = option("cnn", "cnn, wdcnn, mlp, resnet18, shallow, or one that a plugin registers")
    dropout: float = option(0.0, "share of the features dropped before the classifier", 0, 0.99)


@dataclasses.dataclass(frozen=True)
class DenseOptions(NetworkOptions):
    dense: int = option(128, "units in a dense layer", 1, 16384)


@dataclasses.dataclass(frozen=True)
class ConvolutionOptions(NetworkOptions):
    precision: str = option(
        "auto",
        "of the convolutions in training; auto is bfloat16 on a GPU and float32 on a CPU",
        choices=("auto", "float32", "bfloat16"),
    )


@dataclasses.dataclass(frozen=True)
class CNNOptions(ConvolutionOptions, DenseOptions):
    filters: int = option(40, "filters in each 1-D convolution", 1, 1024)
    filter_length: int = option(25, "length of a 1-D filter, in samples", 1, 1024)
    depth: int = option(3, "stacks of two convolutions and a pool", 1, 8)


@dataclasses.dataclass(frozen=True)
class ResNetOptions(ConvolutionOptions):
    pretrained: str = option(
        "", "start resnet18's first half from a safetensors file or a Hugging Face model, such as timm/resnet18.a1_in1k"
    )
