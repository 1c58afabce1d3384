"""Makes a program whose layers share, average, save and restore their variables, all of which go by name."""

import random
from textwrap import indent

from differential.layouts import laid_out
from differential.programs import IMPORT, SHOW

HEADER = f"import sys\n\nimport numpy as np\n{IMPORT}\n\nROWS = np.arange(6).reshape(3, 2) ** 2 / 20"
HELPERS = """def linear(t, name):
    with tf.variable_scope(name):
        w = tf.get_variable('w', [2, 2], initializer=tf.truncated_normal_initializer(stddev=0.8))
        return tf.matmul(t, w) + tf.get_variable('b', [2], initializer=tf.constant_initializer(len(name) / 10))


def gain(t, name=None):
    return t * tf.Variable([0.9, 1.2], name=name)


def decayed(t, name):
    w = tf.get_variable(name, initializer=[1.1, 0.7])
    tf.add_to_collection('penalties', tf.nn.l2_loss(w) / 50)
    return t * w


def centred(t, name, training):
    mean = tf.get_variable(name, [2], initializer=tf.zeros_initializer(), trainable=False)
    batch = tf.reduce_mean(t, 0)
    if training:
        tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, tf.assign(mean, batch))
    return t - (batch / 2 if training else mean)


def names(variables):
    print(*sorted(variable.name for variable in variables))"""
LAYERS = (
    "h = linear(h, NAME)",
    "h = tf.tanh(linear(h, NAME))",
    "h = gain(h)",
    "h = gain(h, NAME)",
    "h = decayed(h, NAME)",
    "h = centred(h, NAME, training)",
    "h = tf.layers.dense(h, 2, tf.tanh)",
    "h = tf.layers.dense(h, 2, name=NAME, kernel_regularizer=lambda w: tf.nn.l2_loss(w) / 30)",
    "h = tf.layers.batch_normalization(h, momentum=0.5, epsilon=0.1, training=training)",
    "h = tf.layers.batch_normalization(h, momentum=0.5, epsilon=0.1, training=mode, name=NAME)",
    "h = tf.nn.rnn_cell.BasicRNNCell(2, name=NAME)(h, h)[0]",
    "h = h + tf.get_variable(NAME, [2], initializer=tf.ones_initializer(), regularizer=tf.nn.l2_loss) / 5",
)
SCOPES = (
    "with tf.variable_scope(NAME):",
    "with tf.variable_scope(None, 'block'):",
    "with tf.variable_scope('shared', reuse=tf.AUTO_REUSE):",
    "with tf.variable_scope(NAME, initializer=tf.constant_initializer(0.3)):",
    "with tf.name_scope(NAME):",
    "if len(sys.argv) < 5:",
    "with tf.device('/cpu:0'):",
)
# Two passes through one network. Only one updates its statistics, as two would race.
SHARINGS = (
    "with tf.variable_scope('net'):\n    @out = network(@x, True, @mode)\n"
    "with tf.variable_scope('net', reuse=True):\n    @test = network(@x, False, False)",
    "with tf.variable_scope('net') as scope:\n    @out = network(@x, True, @mode)\n"
    "with tf.variable_scope(scope, reuse=True):\n    @test = network(@x * 2, False, False)",
    "with tf.variable_scope('net', reuse=tf.AUTO_REUSE):\n    @out = network(@x, True, @mode)\n"
    "    @test = network(@x, False, False)",
    "with tf.variable_scope('net'):\n    @out = network(@x, True, @mode)\n"
    "with tf.variable_scope('target'):\n    @test = network(@x, False, False)",
    "shared = tf.make_template('net', network)\n@out = shared(@x, True, @mode)\n@test = @out * 2",
    "outs = []\nfor tower in range(2):\n"
    "    with tf.variable_scope('net', reuse=tower > 0), tf.name_scope('t%d' % tower):\n"
    "        outs.append(network(@x + tower, False, False))\n@out, @test = tf.add_n(outs), outs[1]",
    "with tf.variable_scope('net'):\n    @out = network(@x, True, @mode)\n@test = tf.nn.softmax(@out)",
)
PENALTIES = (
    "@loss += tf.losses.get_regularization_loss()",
    "@loss += sum(tf.get_collection('penalties'))",
    "@loss = tf.add_n([@loss] + tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES, 'net'))",
    "@loss += 0.01 * sum(tf.nn.l2_loss(v) for v in tf.trainable_variables() if 'b' not in v.name)",
)
OPTIMIZERS = ("GradientDescentOptimizer(RATE)", "MomentumOptimizer(RATE, 0.9)", "AdamOptimizer(RATE, epsilon=0.01)")
RATES = ("0.1", "0.1", "@rate")
LISTS = (
    "tf.trainable_variables()",
    "tf.global_variables()",
    "tf.get_collection(tf.GraphKeys.GLOBAL_VARIABLES, 'net')",
    "tf.trainable_variables('net')",
    "[v for v in tf.global_variables() if 'Adam' not in v.name]",
    "[v for v in tf.global_variables() if v.name.startswith('net')]",
    "early",
)
UPDATES = "tf.get_collection(tf.GraphKeys.UPDATE_OPS)"
TRAININGS = (
    "@train = opt.minimize(@loss, @step)",
    f"with tf.control_dependencies({UPDATES}):\n    @train = opt.minimize(@loss, global_step=@step)",
    f"with tf.control_dependencies({UPDATES}):\n"
    "    @train = opt.minimize(@loss, var_list=tf.trainable_variables('net'))",
    "pairs = [(tf.clip_by_norm(g, 0.2), v) for g, v in opt.compute_gradients(@loss) if g is not None]\n"
    "@train = opt.apply_gradients(pairs, @step)",
    "ema = tf.train.ExponentialMovingAverage(0.6)\nwith tf.control_dependencies([opt.minimize(@loss, @step)]):\n"
    "    @train = ema.apply(tf.trainable_variables())",
)
FEED = "{@x: ROWS + k / 10, @mode: MODE}"
ACTS = (
    *[f"sess.run(@train, {FEED.replace('MODE', 'True')})"] * 5,
    *[f"show('test', sess.run([@test, @loss], {FEED.replace('MODE', 'False')}))"] * 2,
    f"sess.run(@updates, {FEED.replace('MODE', 'True')})",
    "show('step', sess.run(@step))",
    "k += 1",
    "path = @saver.save(sess, './model', global_step=@step)",
    "path = @saver.save(sess, './model', k)",
    "@saver.restore(sess, path)",
    "@saver.restore(sess, './start')",
    "@saver.restore(sess, tf.train.latest_checkpoint('.'))",
    "@part.restore(sess, './start')",
    "tf.train.Saver(@chosen).restore(sess, './start')",
    "sess.run(tf.global_variables_initializer())",
    "sess.run(@reset)",
    "sess.run(tf.variables_initializer(@chosen))",
    "sess.run(@rate.assign(0.05))",
    "sess.run(@shrink)",
    "kept = sess.run(@chosen)",
    "for variable, value in zip(@chosen, kept):\n    variable.load(value, sess)",
    "sess.run([variable.assign(value) for variable, value in zip(@chosen, kept)])",
    "names(tf.global_variables())",
)


def _layers(draw: random.Random, names: list[str], nesting: int = 0) -> str:
    lines = []
    for _ in range(draw.randint(1, 3)):
        name = repr(names.pop())
        if nesting < 2 and draw.random() < 0.35:
            lines += [draw.choice(SCOPES).replace("NAME", name), indent(_layers(draw, names, nesting + 1), "    ")]
        else:
            lines.append(draw.choice(LAYERS).replace("NAME", name))
    return "\n".join(lines)


def _acts(draw: random.Random, nesting: int = 0) -> str:
    if nesting == 2 or draw.random() < 0.75:
        return draw.choice(ACTS)
    head = draw.choice(["for k in range(3):", "for _ in range(2):", "if k % 2 == 0:", "if len(sys.argv) > 5:"])
    return "\n".join([head, *(indent(_acts(draw, nesting + 1), "    ") for _ in range(draw.randint(1, 3)))])


def generate(seed: int) -> dict[str, str]:
    draw = random.Random(seed)
    layers = f"h = linear(h, 'first')\n{_layers(draw, [f'part{index}' for index in range(40, 0, -1)])}\nreturn h"
    network = f"def network(h, training, mode):\n{indent(layers, '    ')}"
    optimizer = f"opt = tf.train.{draw.choice(OPTIMIZERS).replace('RATE', draw.choice(RATES))}"
    model = [
        "@x = tf.placeholder(tf.float32, [None, 2])\n@mode = tf.placeholder_with_default(False, [])",
        draw.choice(["@step = tf.train.get_or_create_global_step()", "@step = tf.Variable(0, trainable=False)"]),
        "@rate = tf.Variable(0.1, trainable=False, name='rate')",
        draw.choice(SHARINGS),
        "early = tf.global_variables()\n@loss = tf.reduce_mean(tf.square(tf.tanh(@out) - [0.3, -0.2]))",
        *draw.sample(PENALTIES, draw.randint(0, 2)),
    ]
    # What these cover depends on whether the optimizer's slots exist yet.
    late = [
        f"{optimizer}\n{draw.choice(TRAININGS)}",
        f"@chosen = {draw.choice(LISTS)}\n@reset = tf.variables_initializer(@chosen)",
        f"@part = tf.train.Saver({draw.choice(LISTS)})",
        f"@updates = {UPDATES}",
        "@shrink = [v.assign(v * 0.9) for v in tf.trainable_variables()]",
    ]
    draw.shuffle(late)
    start = "k = 0\nsess.run(tf.global_variables_initializer())\nkept = sess.run(@chosen)"
    driver = [start, *draw.choices(ACTS[:1], k=draw.randint(0, 1)), "path = @saver.save(sess, './start')"]
    driver += [*(_acts(draw) for _ in range(draw.randint(4, 8))), ACTS[0], ACTS[0], ACTS[5]]
    driver.append("show('end', sess.run(tf.trainable_variables()))")
    driver.append(
        "print(*sorted(tf.train.NewCheckpointReader(@saver.save(sess, './end')).get_variable_to_shape_map()))"
    )
    built = "\n".join([*model, *late, "@saver = tf.train.Saver(max_to_keep=None)"])
    return laid_out(draw, HEADER, f"{SHOW}\n\n\n{HELPERS}\n\n\n{network}", built, "\n".join(driver))
