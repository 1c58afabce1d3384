"""A tiny dense network, whose step is nearly all overhead."""

import time

import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 20])
y = tf.placeholder(tf.float32, [None, 1])
w1 = tf.Variable(tf.random_normal([20, 32], stddev=0.1))
w2 = tf.Variable(tf.random_normal([32, 1], stddev=0.1))
loss = tf.reduce_mean(tf.square(tf.matmul(tf.nn.relu(tf.matmul(x, w1)), w2) - y))
train_op = tf.train.AdamOptimizer(0.01).minimize(loss)

inputs, targets = np.random.rand(32, 20).astype(np.float32), np.random.rand(32, 1).astype(np.float32)
times = []
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3000):
        start = time.perf_counter()
        _, value = sess.run([train_op, loss], {x: inputs, y: targets})
        times.append(time.perf_counter() - start)
print(np.mean(times[300:]))
