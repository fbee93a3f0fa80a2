"""The first three stages of a ResNet, under timm's parameter names so that its ImageNet weights load.

Not taken from timm or torchvision: importing either takes as long again as torch, before every first photo.
"""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F

GAIN, OFFSET = 2.2, 0.22  # ImageNet's normalisation of a [-1, 1] picture, averaged over the channels


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride == 2:
            self.downsample.extend([nn.Conv2d(inputs, outputs, 1, 2, bias=False), nn.BatchNorm2d(outputs)])

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x)), inplace=True)))
        return F.relu(y + self.downsample(x), inplace=True)


class ResNetTrunk(nn.Module):
    def __init__(self, width: int, blocks: Sequence[int]) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, width, 7, 2, 3, bias=False), nn.BatchNorm2d(width)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(BasicBlock(inputs, outputs), *(BasicBlock(outputs, outputs) for _ in range(count - 1)))
            for inputs, outputs, count in zip(
                (width, width, 2 * width), (width, 2 * width, 4 * width), blocks, strict=True
            )
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        """Features at strides 4, 8 and 16."""
        stem = F.relu(F.max_pool2d(self.bn1(self.conv1(GAIN * images + OFFSET)), 3, 2, 1), inplace=True)
        fine = self.layer1(stem)
        middle = self.layer2(fine)
        return [fine, middle, self.layer3(middle)]


def conv_norm(inputs: int, outputs: int, kernel: int = 3, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=dilation * (kernel // 2), dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
