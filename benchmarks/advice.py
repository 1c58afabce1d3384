"""Measures the two advice rules, MG401 and MG402. Run it with an interpreter that has TensorFlow 2."""

import argparse
import os
import tempfile
import time

import numpy as np
import tensorflow as tf

PIXELS = 32 * 32 * 3
BATCH = 128


def write(path, images, as_bytes):
    with tf.io.TFRecordWriter(path) as writer:
        for image in images:
            if as_bytes:
                feature = tf.train.Feature(bytes_list=tf.train.BytesList(value=[image.tobytes()]))
            else:
                feature = tf.train.Feature(int64_list=tf.train.Int64List(value=image))
            writer.write(tf.train.Example(features=tf.train.Features(feature={"image": feature})).SerializeToString())


def pipeline(path, as_bytes, batch_first):
    spec = {"image": tf.io.FixedLenFeature([], tf.string) if as_bytes else tf.io.FixedLenFeature([PIXELS], tf.int64)}

    def parse(records):
        image = (tf.io.parse_example if batch_first else tf.io.parse_single_example)(records, spec)["image"]
        return tf.cast(tf.io.decode_raw(image, tf.uint8) if as_bytes else image, tf.float32)

    records = tf.data.TFRecordDataset(path)
    return records.batch(BATCH).map(parse) if batch_first else records.map(parse).batch(BATCH)


def seconds(dataset):
    start = time.perf_counter()
    for _ in dataset:
        pass
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000)
    count = parser.parse_args().records
    images = np.random.default_rng(0).integers(0, 256, (count, PIXELS), dtype=np.uint8)
    print("| Stored as | Bytes a record | Parsed | Records a second (best of 5) |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for as_bytes in (False, True):
            path = os.path.join(folder, "images.tfrecords")
            write(path, images, as_bytes)
            for batch_first in (False, True):
                rate = count / min(seconds(pipeline(path, as_bytes, batch_first)) for _ in range(5))
                kind, order = "bytes" if as_bytes else "Int64List", "by batch" if batch_first else "singly"
                print(f"| {kind} | {os.path.getsize(path) // count:,} | {order} | {rate:,.0f} |")


if __name__ == "__main__":
    main()
