"""Makes a program whose Python builds, changes and hands on its fetches and feeds between the runs of one model."""

import random
from textwrap import indent

from differential.programs import IMPORT, SHOW

HEADER = f"import sys\n\nimport numpy as np\n{IMPORT}\n\n\n{SHOW}"
# With `@`, a name becomes an attribute where the model is a class.
MODEL = """@x = tf.placeholder(tf.float32, [None, 2])
@gain = tf.placeholder_with_default(1.0, [])
@rate = tf.Variable(0.1, trainable=False)
@w = tf.Variable([WEIGHT, -0.3])
@seen = tf.Variable(0.0, trainable=False)
@out = tf.tanh(@x * @w) * @gain
@loss = tf.reduce_mean(tf.square(@out - 0.3))
@scores = [tf.reduce_max(@out), tf.reduce_min(@out)]
@named = {'mean': tf.reduce_mean(@out), 'sum': tf.reduce_sum(@out)}
@train = tf.train.GradientDescentOptimizer(@rate).minimize(@loss)
@tick = @seen.assign_add(tf.reduce_sum(@x))"""
START = """sess.run(tf.global_variables_initializer())
rows = np.arange(4).reshape(2, 2) / 4
k, key = 0, 'mean'
feed = {@x: rows}
wanted = [@loss]
chosen = @loss"""
HELPERS = """def get(sess, what, feed, times=1):
    for _ in range(times):
        result = sess.run(what, feed)
    return result"""
TESTS = ("len(sys.argv) < 5", "len(sys.argv) > 5", "k % 2 == 0", "k > 1", "key == 'sum'")
CHANGES = (
    "k += 1",
    "k += 1",
    "key = 'sum' if key == 'mean' else 'mean'",
    "rows = rows + 0.1",
    "rows *= 0.9",
    "feed[@x] = rows - k / 10",
    "feed[@gain] = 1 + k / 10",
    "feed = {@x: rows[:1]}",
    "feed = {@x: rows, @gain: 0.5}",
    "feed.update({@gain: 2.0})",
    "feed.pop(@gain, None)",
    "wanted = [@loss, @out]",
    "wanted.append(@scores[1])",
    "wanted = wanted + [@train]",
    "chosen = @scores[0]",
    "chosen = @loss * (k + 2)",
    "sess.run(@rate.assign(0.1 / (1 + k)))",
    "sess.run(tf.assign(@w, @w * 0.9 + k / 10))",
    "@w.load([0.2, k / 10], sess)",
    "rows = sess.run(@out, feed)",
)
FETCHES = (
    *("@loss", "[@loss, @train]", "@train", "@tick", "[@tick, @out]", "@scores", "@named", "wanted", "chosen"),
    *("@scores[k % 2]", "@named[key]", "@loss * k", "@out[:, k % 2]", "[@w, @seen, @rate]", "@scores + [@loss]"),
    *("@train if k % 2 else @loss", "[score + k for score in @scores]", "tf.reduce_sum(@out - rows[0])"),
)
FEEDS = ("feed", "feed", "{@x: rows}", "{@x: rows, @gain: k}", "{**feed, @gain: 0.7}")


def _statement(draw: random.Random, nesting: int) -> list[str]:
    chance = draw.random()
    if chance < 0.4:
        return [draw.choice(CHANGES)]
    if chance < 0.75 or nesting == 2:
        fetch, feed = draw.choice(FETCHES), draw.choice(FEEDS)
        runs = [f"sess.run({fetch}, {feed})"] * 4 + [f"get(sess, {fetch}, {feed}, 2)"]
        return [f"show(k, {draw.choice(runs)})"]
    test = draw.choice(TESTS)
    heads = draw.choice([[f"if {test}:"], [f"if {test}:", "else:"], ["for _ in range(3):"], ["for k in range(3):"]])
    blocks = ([line for _ in range(draw.randint(1, 3)) for line in _statement(draw, nesting + 1)] for _ in heads)
    return [
        line for head, block in zip(heads, blocks, strict=True) for line in [head, indent("\n".join(block), "    ")]
    ]


def generate(seed: int) -> dict[str, str]:
    draw = random.Random(seed)
    lines = [line for _ in range(draw.randint(2, 5)) for line in _statement(draw, 0)]
    runs = "\n".join([START, *lines, "show('end', sess.run([@w, @seen, @rate]))"])
    layout = draw.choice(["script", "function", "method"])
    model = MODEL.replace("WEIGHT", f"{draw.uniform(0.2, 0.8):.4f}")
    made = f"class Model:\n    def __init__(self):\n{indent(model.replace('@', 'self.'), ' ' * 8)}"
    if layout == "script":
        code, call = model.replace("@", ""), runs.replace("@", "")
    elif layout == "function":
        driver = indent(runs.replace("@", "model."), "    ")
        code, call = f"{made}\n\n\ndef drive(sess, model):\n{driver}\n\n\nnet = Model()", "drive(sess, net)"
    else:
        driver = indent(runs.replace("@", "self."), " " * 8)
        code, call = f"{made}\n\n    def drive(self, sess):\n{driver}\n\n\nnet = Model()", "net.drive(sess)"
    helpers = f"{HELPERS}\n\n\n" * ("get(" in runs)
    return {"main.py": f"{HEADER}\n\n\n{helpers}{code}\nwith tf.Session() as sess:\n{indent(call, '    ')}\n"}
