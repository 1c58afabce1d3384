"""Makes a model that is written out in one piece, under scopes that hold inputs, layers and optimizers in any mix."""

import random
from textwrap import indent

from differential.layouts import laid_out
from differential.programs import IMPORT, SHOW

HEADER = f"import sys\n\nimport numpy as np\n{IMPORT}\n\nslim = tf.contrib.slim\nROWS = np.arange(6).reshape(3, 2) / 5"
HELPERS = """def tags(text):
    summary = tf.Summary()
    summary.ParseFromString(text)
    for value in sorted(summary.value, key=lambda value: value.tag):
        print(value.tag, value.simple_value)"""
SCOPES = (
    *["with tf.variable_scope('NAME'):", "with tf.name_scope('NAME'):"] * 3,
    "with tf.name_scope('again'):",
    "with tf.variable_scope(None, 'block'):",
    "with tf.variable_scope('NAME', initializer=tf.constant_initializer(0.3), regularizer=tf.nn.l2_loss):",
    "with tf.variable_scope('NAME') as scope, tf.device('/cpu:0'):",
    "with slim.arg_scope([slim.fully_connected], activation_fn=tf.sigmoid):",
    "with tf.device('/cpu:0'):",
)
LINES = (
    "h = tf.layers.dense(h, 2, tf.tanh)",
    "h = slim.fully_connected(h, 2)",
    "h = h * tf.Variable([0.9, 1.2])",
    "h = h + tf.get_variable('NAME', [2]) / 4",
    "w_NAME = tf.Variable([0.7, 1.1], name='w')\nh = h * w_NAME",
    "@w_NAME = tf.get_variable('NAME', [2, 2])\nh = tf.matmul(h, @w_NAME)",
    "h = tf.tanh(h) + 0.1",
    "h = tf.nn.softplus(h)",
    "tf.summary.scalar('mean', tf.reduce_mean(h))",
    "tf.summary.scalar('NAME', tf.reduce_max(h))",
    "scale_NAME = len(sys.argv) / 2\nh = h * scale_NAME",
    "@spare_NAME = tf.Variable(1.0)",
    "print('built NAME', h.get_shape().as_list())",
    "@SEEN = tf.reduce_sum(h)",
    "@SEEN = tf.layers.dense(h, 1)",
    "@FED = tf.placeholder_with_default(0.5, [])\nh = h * @FED",
)
TRAININGS = (
    "@train = tf.train.AdamOptimizer(0.1, epsilon=0.01).minimize(@loss)",
    "opt = tf.train.MomentumOptimizer(0.1, 0.9)\n@train = opt.minimize(@loss)",
    "@step = tf.Variable(0, trainable=False)\n@train = tf.train.AdagradOptimizer(0.1).minimize(@loss, @step)",
    "opt = tf.train.RMSPropOptimizer(0.1)\npairs = opt.compute_gradients(@loss)\n@train = opt.apply_gradients(pairs)",
)


class _Writer:
    def __init__(self, draw: random.Random) -> None:
        self.draw, self.count = draw, 0
        self.seen: list[str] = []
        self.fed: list[str] = []

    def _named(self, text: str) -> str:
        self.count += 1
        for hole, names in (("SEEN", self.seen), ("FED", self.fed)):
            if hole in text:
                names.append(f"{hole.lower()}_{self.count}")
                text = text.replace(hole, names[-1])
        return text.replace("NAME", f"part{self.count}")

    def scoped(self, code: str) -> str:
        return f"{self._named(self.draw.choice(SCOPES))}\n{indent(code, '    ')}" if self.draw.random() < 0.7 else code

    def lines(self, nesting: int = 0) -> str:
        is_nested = (nesting < 2 and self.draw.random() < 0.5 for _ in range(self.draw.randint(1, 3)))
        return "\n".join(
            self.scoped(self.lines(nesting + 1)) if nests else self._named(self.draw.choice(LINES))
            for nests in is_nested
        )

    def grouped(self, parts: list[str]) -> str:
        """Neighbouring parts may share a scope."""
        cut = self.draw.randint(1, len(parts))
        return "\n".join([self.scoped("\n".join(parts[:cut])), *([self.grouped(parts[cut:])] if parts[cut:] else [])])


def generate(seed: int) -> dict[str, str]:
    draw = random.Random(seed)
    writer = _Writer(draw)
    model = writer.grouped(
        [
            "@x = tf.placeholder(tf.float32, [None, 2])",
            "h = tf.layers.dense(@x, 2)",
            writer.lines(),
            writer.lines(),
            "@y = tf.placeholder(tf.float32, [None, 2])",
            "@loss = tf.reduce_mean(tf.square(h - @y))"
            + draw.choice(["", " + tf.losses.get_regularization_loss() / 9"]),
            "tf.summary.scalar('loss', @loss)",
            draw.choice(TRAININGS),
            "@best = tf.reduce_max(h, 1)",
            "@merged = tf.summary.merge_all()",
        ]
    )
    feed = ", ".join(["@x: ROWS", *(f"@{name}: 0.8" for name in writer.fed if draw.random() < 0.5)])
    runs = [
        f"show('best', sess.run(@best, {{{feed}}}))",
        f"tags(sess.run(@merged, {{{feed}, @y: ROWS}}))",
        *(f"show('{name}', sess.run(@{name}, {{{feed}}}))" for name in writer.seen),
    ]
    driver = [
        "sess.run(tf.global_variables_initializer())",
        f"for _ in range(2):\n    show('loss', sess.run([@train, @loss], {{{feed}, @y: ROWS / 2}})[1])",
        *(run for run in runs if draw.random() < 0.6),
        "print(*[variable.name for variable in tf.trainable_variables()])",
        "print(*sorted(tf.train.NewCheckpointReader(@saver.save(sess, './end')).get_variable_to_shape_map()))",
    ]
    return laid_out(draw, HEADER, f"{SHOW}\n\n\n{HELPERS}", f"{model}\n@saver = tf.train.Saver()", "\n".join(driver))
