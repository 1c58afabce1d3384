"""A TFRecord pipeline: read, parse, shuffle and batch."""

import time

import numpy as np
import tensorflow as tf

with tf.python_io.TFRecordWriter("images.tfrecords") as writer:
    for pixels in np.random.randint(0, 256, (2000, 784), dtype=np.uint8):
        feature = {"image": tf.train.Feature(bytes_list=tf.train.BytesList(value=[pixels.tobytes()]))}
        writer.write(tf.train.Example(features=tf.train.Features(feature=feature)).SerializeToString())

files = tf.train.string_input_producer(["images.tfrecords"])
_, record = tf.TFRecordReader().read(files)
features = tf.parse_single_example(record, {"image": tf.FixedLenFeature([], tf.string)})
image = tf.cast(tf.reshape(tf.decode_raw(features["image"], tf.uint8), [28, 28]), tf.float32) / 255
batch = tf.train.shuffle_batch([image], batch_size=64, capacity=1000, min_after_dequeue=500, num_threads=2)

times = []
with tf.Session() as sess:
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess, coord)
    for _ in range(300):
        start = time.perf_counter()
        images = sess.run(batch)
        times.append(time.perf_counter() - start)
    coord.request_stop()
    coord.join(threads)
print(np.mean(times[30:]))
