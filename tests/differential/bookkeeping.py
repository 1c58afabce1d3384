"""Makes a program whose model code keeps Python counts, lists and functions between its graph code.

That code runs again at each trace, so this is where a value may be counted twice or read too late.
"""

import random
import re
from textwrap import indent

from differential.programs import IMPORT

HEADER = f"import sys\n\nimport numpy as np\n{IMPORT}\n\nimport settings"
HELPERS = """rng = np.random.RandomState(0)
made = 0


def layer(t, log):
    global made
    made += 1
    log.append(made)
    return t * tf.get_variable('gain%d' % made, [], initializer=tf.constant_initializer(1 + 1 / made)), len(log)"""
SETTINGS = "ON = True\nOFF = False\n"
NUMBERS = ("count", "scale", "@width")  # With `@`, a name becomes an attribute in a class.
LOCALS = re.compile(r"(?<![\w.])(count|scale|sizes|notes|parts|taps|penalty|h|depth)\b")
TESTS = (
    "settings.ON",
    "settings.OFF",
    "len(sys.argv) < 5",
    "len(sys.argv) > 5",
    "depth > 1",
    "count % 2 == 0",
    "len(sizes) > 1",
    "@width > 3",
)
START = """@x = tf.placeholder(tf.float32, [None, 2])
count = 1
scale = 0.5
@width = 2
sizes = [1]
notes = {'seen': 0}
parts = []
taps = {'first': @x}
penalty = 0
h = @x"""
END = """@out = tf.add_n([h, taps['first']] + parts) / (count + len(sizes))
w = tf.get_variable('last', [2], initializer=tf.constant_initializer(1 / (@width + notes['seen'])))
@loss = tf.reduce_mean(tf.square(tf.tanh(@out * w) - scale / 10)) + penalty
@train = tf.train.GradientDescentOptimizer(0.1).minimize(@loss)
print(count, scale, @width, sizes, notes['seen'], len(parts), made)"""
RUNS = """feed = {{{m}x: np.arange(4).reshape(2, 2) / 4{more}}}
for _ in range(2):
    print(sess.run([{m}loss, {m}train], feed)[0], {m}width)
    {m}width += 1
    print(*sess.run({m}out, feed).ravel())"""


class Model:
    """Draws the statements that build one."""

    def __init__(self, draw: random.Random) -> None:
        self._draw, self._made, self.inputs = draw, 0, []
        drawn = [self._input() if draw.random() < 0.12 else self._statement(0) for _ in range(draw.randint(3, 8))]
        self.parts = [START, *map("\n".join, drawn), END]

    def _name(self, word: str) -> str:
        self._made += 1
        return f"{word}{self._made}"

    def _number(self) -> str:
        return self._draw.choice([*NUMBERS, "len(sizes)", "sizes[-1]", "notes['seen']", "depth", "len(parts)"])

    def _input(self) -> list[str]:
        self.inputs.append(name := self._name("extra"))
        return [f"@{name} = tf.placeholder(tf.float32, [])", f"h = h + @{name} / (1 + {self._number()})"]

    def _block(self, nesting: int) -> list[str]:
        return [f"    {line}" for _ in range(self._draw.randint(1, 3)) for line in self._statement(nesting + 1)]

    def _statement(self, nesting: int) -> list[str]:
        kinds = [self._python] * 3 + [self._graph] * 3 + [self._function] + [self._compound] * (4 - 2 * nesting)
        kind = self._draw.choice(kinds)
        return kind(nesting) if kind == self._compound else kind()

    def _python(self) -> list[str]:
        name, number = self._draw.choice(NUMBERS), self._number()
        return [
            self._draw.choice(
                [
                    f"{name} += 1",
                    f"{name} += 1",
                    f"{name} = {number} + 1",
                    f"sizes.append({number})",
                    f"sizes[0] = {number}",
                    "notes['seen'] += 1",
                    f"print('at', {number})",
                    f"{name} = rng.randint(1, 5)",
                    f"{name} = {number} + 1 if {self._draw.choice(TESTS)} else 2",
                    f"sizes = sizes + [{number}]",
                    f"sizes = [size + {number} for size in sizes]",
                    "count, scale = scale, count",
                ]
            )
        ]

    def _graph(self) -> list[str]:
        number = f"(1 + {self._number()})"
        return self._draw.choice(
            [
                [f"h = tf.tanh(h + 1 / {number})"],
                [f"parts.append(h / {number})"],
                [f"parts.append(tf.sin(@x) / {number})", "@width += 2"],
                [f"penalty += tf.reduce_mean(h) / {number}"],
                [f"h = h * tf.Variable(1 + 1 / {number})"],
                [f"h, count = tf.cos(h), count + {self._number()}"],
                [f"h, {self._draw.choice(['_', *NUMBERS])} = layer(h, sizes)"],
                ["h = h + rng.rand(2)"],
                [f"taps['first'] = h / {number}"],
                ["h = h + taps['first']"],
                [f"parts = [part / {number} for part in parts]"],
                [f"h = h + parts[-1] if parts else h / {number}"],
                ["if parts:", "    h = h + parts.pop()"],
                [f"{self._draw.choice(NUMBERS)} = h.get_shape().as_list()[1]"],
            ]
        )

    def _function(self) -> list[str]:
        name, between = self._name("bend"), self._python() * (self._draw.random() < 0.5)
        body = f"tf.sin(t) + 1 / (1 + {self._number()})"
        defined = self._draw.choice([[f"def {name}(t):", f"    return {body}"], [f"{name} = lambda t: {body}"]])
        return [*defined, *between, self._draw.choice([f"h = {name}(h)", f"h = tf.map_fn({name}, h)"])]

    def _compound(self, nesting: int) -> list[str]:
        test, other = self._draw.sample(TESTS, 2)
        heads = self._draw.choice(
            [
                [f"if {test}:"],
                [f"if {test}:"],
                [f"if {test}:", "else:"],
                [f"if {test}:", f"elif {other}:"],
                [f"for _ in range({self._draw.choice(['2', 'depth'])}):"],
                [f"with tf.variable_scope('{self._name('part')}'):"],
                ["for count, scale in enumerate(sizes[:2]):"],
                [f"for _ in range(3):\n    if {test}:\n        {self._draw.choice(['break', 'continue'])}"],
                ["try:", "finally:"],
            ]
        )
        return [line for head in heads for line in [*head.split("\n"), *self._block(nesting)]]


def _in_methods(draw: random.Random, parts: list[str]) -> str:
    """The body of a class that keeps everything in attributes, and has methods for some parts."""
    constructor, methods = ["self.depth = depth"], []
    for index, part in enumerate(parts):
        code = LOCALS.sub(r"self.\g<0>", part).replace("@", "self.")
        if draw.random() < 0.5:
            constructor.append(code)
            continue
        methods.append(f"def _part{index}(self):\n{indent(code, '    ')}")
        is_repeated = 0 < index < len(parts) - 1 and "placeholder" not in code and draw.random() < 0.3
        constructor += [f"self._part{index}()"] * (1 + is_repeated)
    body = indent("\n".join(constructor), "    ")
    return "\n\n".join([f"def __init__(self, depth):\n{body}", *methods])


def generate(seed: int) -> dict[str, str]:
    draw = random.Random(seed)
    model = Model(draw)
    code, layout = "\n".join(model.parts), draw.choice(["script", "function", "class", "two models"])
    holders = {"script": [""], "function": [""], "class": ["model."], "two models": ["first.", "second."]}[layout]
    if layout == "script":
        built = "depth = len(sys.argv) + 1\n" + code.replace("@", "")
    elif layout == "function":
        results = ", ".join(["x", "out", "loss", "train", "width", *model.inputs])
        body = indent(f"{code.replace('@', '')}\nreturn {results}", "    ")
        built = f"def build(depth):\n{body}\n\n\n{results} = build(2)"
    else:
        made = (
            f"with tf.variable_scope('{name[:-1]}'):\n    {name[:-1]} = Model({2 - index})"
            for index, name in enumerate(holders)
        )
        body = f"def __init__(self, depth):\n{indent(code.replace('@', 'self.'), '    ')}"
        body = indent(_in_methods(draw, model.parts) if draw.random() < 0.6 else body, "    ")
        # Globals of the same names show whether moved code still means its own.
        built = f"count = scale = 7\n\n\nclass Model:\n{body}\n\n\n" + "\n".join(made)
    runs = (RUNS.format(m=m, more="".join(f", {m}{name}: 0.3" for name in model.inputs)) for m in holders)
    session = indent("\n".join(["sess.run(tf.global_variables_initializer())", *runs]), "    ")
    return {
        "main.py": f"{HEADER}\n\n{HELPERS}\n\n\n{built}\nwith tf.Session() as sess:\n{session}\n",
        "settings.py": SETTINGS,
    }
