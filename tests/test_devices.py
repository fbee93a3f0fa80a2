import numpy as np
import pytest
import torch

from unmask.devices import Runtime
from unmask.recognition.recognizers import Recognizer


def precisions():
    return torch.backends.cudnn.conv.fp32_precision, torch.backends.cuda.matmul.fp32_precision


@pytest.fixture(autouse=True)
def tf32_allowed():
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    yield
    matmul.fp32_precision = before


@pytest.mark.parametrize(("tuned", "expected"), [(False, "ieee"), (True, "tf32")])
def test_only_a_tuned_runtime_may_use_tf32(tuned, expected):
    with Runtime("cpu", tuned).inference():
        assert precisions() == (expected, expected)
    assert precisions() == ("tf32", "tf32")


def test_no_recogniser_uses_tf32():
    seen = []

    def embed(chips):
        seen.append(precisions())
        return np.ones((len(chips), 2))

    Recognizer(embed, "mine")([np.zeros((112, 112, 3), np.uint8)])
    assert seen == [("ieee", "ieee")]
