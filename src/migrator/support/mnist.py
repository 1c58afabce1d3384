"""The MNIST loader of the TensorFlow tutorials. It gives the same batches, shuffled by NumPy's global generator."""

import gzip
import os
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .datasets import _download
from .seeds import _global_seed


def _alias_of(name: str) -> property:
    return property(lambda self: getattr(self, name), lambda self, value: setattr(self, name, value))


class MnistSplit:
    def __init__(self, images: Any, labels: Any, one_hot: bool = False) -> None:
        self.one_hot = one_hot  # Of the fake labels.
        # Programs set these too, as to scale the images, so they keep TensorFlow 1's names.
        self._images, self._labels, self._num_examples = images, labels, len(images)
        self._epochs_completed = self._index_in_epoch = 0

    images = _alias_of("_images")
    labels = _alias_of("_labels")
    num_examples = _alias_of("_num_examples")
    epochs_completed = _alias_of("_epochs_completed")

    def _shuffle(self) -> None:
        order = np.arange(self.num_examples)
        np.random.shuffle(order)
        self._images, self._labels = self.images[order], self.labels[order]

    def next_batch(self, batch_size: int, fake_data: bool = False, shuffle: bool = True) -> tuple[Any, Any]:
        """The next images and labels. A batch may straddle two epochs."""
        if fake_data:
            return [[1] * 784] * batch_size, [[1] + [0] * 9 if self.one_hot else 0] * batch_size
        if shuffle and self.epochs_completed == self._index_in_epoch == 0:
            self._shuffle()
        start, self._index_in_epoch = self._index_in_epoch, self._index_in_epoch + batch_size
        images, labels = self.images[start : self._index_in_epoch], self.labels[start : self._index_in_epoch]
        if self._index_in_epoch <= self.num_examples:
            return images, labels
        self._epochs_completed += 1
        if shuffle:
            self._shuffle()
        self._index_in_epoch = end = batch_size - len(images)
        return np.concatenate([images, self.images[:end]]), np.concatenate([labels, self.labels[:end]])


class MnistSplits(NamedTuple):
    train: MnistSplit
    validation: MnistSplit
    test: MnistSplit


def _parse_idx(file: Any) -> Any:
    print("Extracting", file.name)
    data = gzip.decompress(file.read())
    if data[:3] != b"\0\0\x08":
        raise ValueError(f"{file.name} is not an MNIST file")
    shape = np.frombuffer(data, ">u4", data[3], 4)
    return np.frombuffer(data, np.uint8, offset=4 + shape.nbytes).reshape(shape)


def _read_idx(folder: str, name: str, source_url: str) -> Any:
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        _download(source_url + name, path)
    with open(path, "rb") as file:
        return _parse_idx(file)


def dense_to_one_hot(labels_dense: Any, num_classes: int) -> Any:
    return np.eye(num_classes)[labels_dense.ravel()]


def extract_images(f: Any) -> Any:
    return _parse_idx(f)[..., np.newaxis]


def extract_labels(f: Any, one_hot: bool = False, num_classes: int = 10) -> Any:
    return dense_to_one_hot(_parse_idx(f), num_classes) if one_hot else _parse_idx(f)


def mnist_split(
    images: Any,
    labels: Any,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = tf.float32,
    reshape: bool = True,
    seed: int | None = None,
) -> MnistSplit:
    """Takes images of bytes. As the original did, it reseeds NumPy: from `seed`, or else from TensorFlow's."""
    np.random.seed(_global_seed() if seed is None else seed)
    if fake_data:
        fake = MnistSplit(images, labels, one_hot)
        fake.num_examples = 10000
        return fake
    if reshape:
        images = images.reshape(len(images), images.shape[1] * images.shape[2])
    if tf.as_dtype(dtype) == tf.float32:
        images = images.astype(np.float32) * (1.0 / 255.0)
    return MnistSplit(images, labels)


def read_data_sets(
    train_dir: Any,
    fake_data: bool = False,
    one_hot: bool = False,
    dtype: Any = tf.float32,
    reshape: bool = True,
    validation_size: int = 5000,
    seed: int | None = None,
    source_url: str = "https://storage.googleapis.com/cvdf-datasets/mnist/",
) -> MnistSplits:
    """Reads the four files in `train_dir`, and downloads those that it lacks."""
    if fake_data:
        return MnistSplits(*(mnist_split([], [], True, one_hot, seed=seed) for _ in MnistSplits._fields))

    def read(part: str) -> tuple[Any, Any]:
        images = _read_idx(os.fspath(train_dir), f"{part}-images-idx3-ubyte.gz", source_url)
        labels = _read_idx(os.fspath(train_dir), f"{part}-labels-idx1-ubyte.gz", source_url)
        return images[..., np.newaxis], dense_to_one_hot(labels, 10) if one_hot else labels

    (images, labels), test = read("train"), read("t10k")
    if not 0 <= validation_size <= len(images):
        raise ValueError(f"Validation size should be between 0 and {len(images)}. Received: {validation_size}.")
    train, validation = (
        (images[rows], labels[rows]) for rows in (slice(validation_size, None), slice(validation_size))
    )
    return MnistSplits(
        *(mnist_split(*part, dtype=dtype, reshape=reshape, seed=seed) for part in (train, validation, test))
    )


def load_mnist(train_dir: Any = "MNIST-data") -> MnistSplits:
    return read_data_sets(train_dir)


def load_dataset(name: str, size: Any = "small", test_with_fake_data: bool = False) -> MnistSplits:
    if name != "mnist":
        raise NotImplementedError(f"Of tf.contrib.learn's datasets, there is only mnist, and not {name}")
    return load_mnist()
