"""Training the crop classifier, on synthetic photographs."""

import math

import cv2
import numpy as np
import pytest
import torch

from airforesight.common.yolo import LabeledImage
from airforesight.model.crop_classifier import CropClassifierNetwork
from airforesight.perception.crop_classifier import CropClassifier
from airforesight.training.classifier_samples import Sample, extract_photo_samples
from airforesight.training.classifier_training import BatchSampler, export_graph


def test_clutter_avoids_the_labeled_object_and_includes_a_salient_one(tmp_path):
    bgr = np.full((300, 300, 3), 90, np.uint8)
    bgr[50:80, 50:80], bgr[205:235, 185:215] = 255, (0, 0, 255)
    cv2.imwrite(str(path := tmp_path / "photo.png"), bgr)
    photo = LabeledImage(path, np.zeros(1, int), np.array([[50, 50, 80, 80]]) / 300)
    positive, *clutter = extract_photo_samples([photo], "car")
    assert (positive.labels, positive.length_px) == ((0, 1), pytest.approx(30))
    assert not any(sample.is_positive for sample in clutter)
    assert min(math.dist(sample.center_px, (65, 65)) for sample in clutter) > 15
    assert min(math.dist(sample.center_px, (200, 220)) for sample in clutter) < 6


def test_batches_repeat_the_clutter_that_the_network_mistakes():
    class BrightnessNetwork(CropClassifierNetwork):
        def forward(self, crops):
            return (crops.float().mean((1, 2, 3))[:, None] - 128).expand(-1, 2)

    def build_sample(shade, labels):
        return Sample(np.full((200, 200, 3), shade, np.uint8), np.full(2, 100.0), 42.0, labels)

    clutter = [build_sample(250 if index == 0 else 0, (0.0, 0.0)) for index in range(20)]
    samples = [build_sample(0, (1.0, 0.0)), *clutter]
    sampler = BatchSampler(BrightnessNetwork(2), {"person": samples, "car": samples}, samples[:1])
    crops, labels = next(sampler.generate_batches(0))
    is_bright = crops.float().mean((1, 2, 3)) > 100
    assert is_bright[labels.sum(dim=1) == 0].float().mean() > 0.5


def test_exported_graph_matches_the_network():
    torch.manual_seed(0)
    network = CropClassifierNetwork(2).eval()
    classifier = CropClassifier(graph=export_graph(network))
    shades = (0, 255)
    with torch.no_grad():
        expected = network(torch.tensor(shades, dtype=torch.uint8).view(2, 1, 1, 1).expand(2, 80, 80, 3))
    box_px = np.array([20.0, 20, 60, 60])
    first, second = (classifier.classify_box(np.full((80, 80, 3), shade, np.uint8), box_px) for shade in shades)
    assert second["car"] - first["car"] == pytest.approx(float(expected[1, 1] - expected[0, 1]), abs=2e-3)
