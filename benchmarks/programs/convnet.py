"""A small convnet, whose step is nearly all kernels."""

import time

import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 28, 28, 1])
y = tf.placeholder(tf.int32, [None])
net = x
for filters in (16, 32):
    net = tf.layers.conv2d(net, filters, 3, activation=tf.nn.relu)
    net = tf.layers.max_pooling2d(net, 2, 2)
logits = tf.layers.dense(tf.layers.flatten(net), 10)
loss = tf.losses.sparse_softmax_cross_entropy(y, logits)
train_op = tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss)

images, labels = np.random.rand(64, 28, 28, 1).astype(np.float32), np.random.randint(0, 10, 64)
times = []
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(150):
        start = time.perf_counter()
        _, value = sess.run([train_op, loss], {x: images, y: labels})
        times.append(time.perf_counter() - start)
print(np.mean(times[15:]))
