"""The network of the person and car classifier: the first three stages of a ResNet-18, and a linear head."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_STAGE_WIDTHS = (64, 128, 256)
_IMAGENET_MEAN, _IMAGENET_DEVIATION = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)


class _ResidualBlock(nn.Module):
    """Attribute names are those of the published checkpoint."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        stride = width // input_width
        self.conv1, self.bn1 = nn.Conv2d(input_width, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        projection = (nn.Conv2d(input_width, width, 1, stride, bias=False), nn.BatchNorm2d(width))
        self.downsample = nn.Sequential(*projection if stride > 1 else ())

    def forward(self, features: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.bn1(self.conv1(features)).relu()))
        return (self.downsample(features) + residual).relu()


class CropClassifierNetwork(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, class_count: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(_IMAGENET_MEAN), persistent=False)
        self.register_buffer("deviation", torch.tensor(_IMAGENET_DEVIATION), persistent=False)
        self.conv1, self.bn1 = nn.Conv2d(3, _STAGE_WIDTHS[0], 7, 2, 3, bias=False), nn.BatchNorm2d(_STAGE_WIDTHS[0])
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(_ResidualBlock(input_width, width), _ResidualBlock(width, width))
            for input_width, width in zip((_STAGE_WIDTHS[0], *_STAGE_WIDTHS), _STAGE_WIDTHS, strict=False)
        )
        self.head = nn.Linear(_STAGE_WIDTHS[-1], class_count)

    def forward(self, crops: Tensor) -> Tensor:
        """From uint8 (batch, rows, columns, RGB) to an independent logit for each class."""
        features = ((crops.float() - self.mean) / self.deviation).permute(0, 3, 1, 2)
        features = functional.max_pool2d(self.bn1(self.conv1(features)).relu(), 3, 2, 1)
        features = self.layer3(self.layer2(self.layer1(features)))
        # The border is left out of the pool, since only an object at the crop's center counts.
        return self.head(features[:, :, 1:-1, 1:-1].mean((2, 3))).float()
