"""slim's descriptions of TFRecord data, and the provider that reads them as a dataset."""

from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from .records import keyed_records


class SlimDataset:
    def __init__(
        self, data_sources: Any, reader: Any, decoder: Any, num_samples: Any, items_to_descriptions: Any, **more: Any
    ) -> None:
        self.data_sources, self.reader, self.decoder = data_sources, reader, decoder
        self.num_samples, self.items_to_descriptions = num_samples, items_to_descriptions
        vars(self).update(more)


def _densely(feature: Any, filler: Any = 0) -> Any:
    return tf.sparse.to_dense(feature, filler) if isinstance(feature, tf.SparseTensor) else feature


class ItemHandler:
    """Makes one item from the features that `keys` names."""

    def __init__(self, keys: Any) -> None:
        self._keys = keys if isinstance(keys, (list, tuple)) else [keys]

    @property
    def keys(self) -> Any:
        return self._keys

    def tensors_to_item(self, keys_to_tensors: dict[str, Any]) -> Any:
        raise NotImplementedError


class ItemHandlerCallback(ItemHandler):
    def __init__(self, keys: Any, func: Callable[[dict[str, Any]], Any]) -> None:
        super().__init__(keys)
        self._make_item = func

    def tensors_to_item(self, keys_to_tensors: dict[str, Any]) -> Any:
        return self._make_item(keys_to_tensors)


class TensorItem(ItemHandler):
    def __init__(self, tensor_key: str, shape_keys: Any = None, shape: Any = None, default_value: Any = 0) -> None:
        super().__init__([tensor_key, *tf.nest.flatten(shape_keys or [])])
        self._shape, self._filler = shape, default_value

    def tensors_to_item(self, keys_to_tensors: dict[str, Any]) -> Any:
        feature, *sizes = (keys_to_tensors[key] for key in self.keys)
        shape = tf.reshape(tf.stack([_densely(size) for size in sizes]), [-1]) if sizes else self._shape
        if shape is not None:
            feature = (tf.sparse.reshape if isinstance(feature, tf.SparseTensor) else tf.reshape)(feature, shape)
        return _densely(feature, self._filler)


class BoundingBoxItem(ItemHandler):
    def __init__(self, keys: Any = None, prefix: str = "") -> None:
        super().__init__([prefix + side for side in keys or ("ymin", "xmin", "ymax", "xmax")])

    def tensors_to_item(self, keys_to_tensors: dict[str, Any]) -> Any:
        sides = (keys_to_tensors[key] for key in self.keys)
        return tf.transpose(tf.stack([side.values if isinstance(side, tf.SparseTensor) else side for side in sides]))


class ImageItem(ItemHandler):
    def __init__(
        self,
        image_key: Any = None,
        format_key: Any = None,
        shape: Any = None,
        channels: int = 3,
        dtype: Any = tf.uint8,
        repeated: bool = False,
        dct_method: str = "",
    ) -> None:
        super().__init__([image_key or "image/encoded", format_key or "image/format"])
        self._shape, self._channels, self._dtype = shape, channels, dtype
        self._repeated, self._dct_method = repeated, dct_method

    def tensors_to_item(self, keys_to_tensors: dict[str, Any]) -> Any:
        content, kind = (keys_to_tensors[key] for key in self.keys)
        is_raw = tf.equal(kind, "raw") | tf.equal(kind, "RAW")

        def decoded(one: Any) -> Any:
            image = tf.cond(is_raw, lambda: tf.io.decode_raw(one, self._dtype), lambda: self._decompressed(one))
            if self._shape is None:
                return tf.ensure_shape(image, [None, None, self._channels])
            return tf.reshape(image, self._shape)

        return tf.map_fn(decoded, content, fn_output_signature=self._dtype) if self._repeated else decoded(content)

    def _decompressed(self, content: Any) -> Any:
        pixels = tf.cond(
            tf.io.is_jpeg(content),
            lambda: tf.io.decode_jpeg(content, self._channels, dct_method=self._dct_method),
            lambda: tf.io.decode_image(content, self._channels),
        )
        return tf.cast(pixels, self._dtype)


class TFExampleDecoder:
    def __init__(self, keys_to_features: dict[str, Any], items_to_handlers: dict[str, ItemHandler]) -> None:
        self._features, self._handlers = keys_to_features, items_to_handlers

    def list_items(self) -> list[str]:
        return list(self._handlers)

    def decode(self, serialized_example: Any, items: Iterable[str] | None = None) -> list[Any]:
        parsed = tf.io.parse_single_example(serialized_example, self._features)
        handlers = (self._handlers[item] for item in items or self._handlers)
        return [handler.tensors_to_item({key: parsed[key] for key in handler.keys}) for handler in handlers]


class DatasetDataProvider:
    """One reader does the work of all `num_readers`, which raced."""

    def __init__(
        self,
        dataset: Any,
        num_readers: int = 1,
        reader_kwargs: Any = None,
        shuffle: bool = True,
        num_epochs: Any = None,
        common_queue_capacity: int = 256,
        common_queue_min: int = 128,
        record_key: str = "record_key",
        seed: Any = None,
        scope: Any = None,
    ) -> None:
        self._dataset, self._record_key = dataset, record_key
        names = [name for source in tf.nest.flatten(dataset.data_sources) for name in self._files_of(source)]
        files = tf.data.Dataset.from_tensor_slices(names)
        files = files.shuffle(len(names), seed) if shuffle else files
        compression = tf.io.TFRecordOptions.get_compression_type_string((reader_kwargs or {}).get("options"))
        records = keyed_records(files.repeat(num_epochs), lambda name: dataset.reader(name, compression), "tfrecord")
        self._records = records.shuffle(common_queue_capacity, seed) if shuffle else records

    @staticmethod
    def _files_of(source: str) -> list[str]:
        names: list[str] = tf.io.gfile.glob(source) if set(source) & set("*?[") else [source]
        if not names:
            raise ValueError(f"No data files found in {source}")
        return names

    def get(self, items: Any) -> Any:
        """A dataset with a tuple of these items for each record."""

        def decoded(key: Any, record: Any) -> Any:
            names = self._dataset.decoder.list_items()
            found = dict(zip(names, self._dataset.decoder.decode(record, names), strict=True))
            return tuple(key if item == self._record_key else found[item] for item in items)

        return self._records.map(decoded, num_parallel_calls=tf.data.AUTOTUNE)

    def list_items(self) -> list[str]:
        return [*self._dataset.decoder.list_items(), self._record_key]

    def num_samples(self) -> Any:
        return self._dataset.num_samples
