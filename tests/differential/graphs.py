"""Draws the graph of a random TensorFlow 1 program: its source lines, and what each named value depends on.

`@name` in a line stands for a value of the graph, which `programs` spells to suit the program's layout. Tensors are
float32 and bounded, with WIDTH columns, so any two combine and rounding errors stay small.
"""

import random
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

WIDTH = 3
HELPERS = {
    "squash": "def squash(value, gain=1.0):\n    return tf.tanh(value * gain)",
    "halves": "def halves(value):\n    low = tf.minimum(value, 0.25)\n    return low, value - low",
    "layer": (
        "def layer(inputs, activation=None):\n"
        "    kernel = tf.Variable(tf.truncated_normal([3, 3], stddev=0.5))\n"
        "    outputs = tf.matmul(inputs, kernel) + tf.Variable(tf.zeros([3]))\n"
        "    return activation(outputs) if activation else outputs"
    ),
    "shared": (
        "def shared(inputs, scope):\n"
        "    with tf.variable_scope(scope, reuse=tf.AUTO_REUSE):\n"
        "        return tf.tanh(tf.matmul(inputs, tf.get_variable('kernel', [3, 3])))"
    ),
}
UNARY = ["tf.tanh({})", "tf.sigmoid({})", "tf.nn.softplus({})", "tf.sin({})", "-{}", "tf.log(1 + tf.square({}))"]
BINARY = ["{} + {}", "{} - 0.5 * {}", "tf.multiply({}, tf.tanh({}))", "tf.div({}, 2 + tf.cos({}))"]
OPTIMIZERS = [
    "GradientDescentOptimizer({})",
    "MomentumOptimizer({}, 0.8)",
    "MomentumOptimizer({}, momentum=0.5, use_nesterov=True)",
    "AdamOptimizer({}, epsilon=1e-4)",
    "AdagradOptimizer({})",
    "RMSPropOptimizer({})",
    "AdadeltaOptimizer({}, epsilon=1e-2)",
]


class Shape(Enum):
    ROWS = auto()
    VECTOR = auto()
    SCALAR = auto()
    OTHER = auto()


class Role(Enum):
    TENSOR = auto()
    INPUT = auto()
    OPTIONAL_INPUT = auto()
    VARIABLE = auto()
    UPDATE = auto()
    TRAINING = auto()


@dataclass(frozen=True, eq=False)
class Value:
    name: str
    role: Role
    shape: Shape
    parents: tuple["Value", ...] = ()
    writes: tuple["Value", ...] = ()

    def __str__(self) -> str:
        return f"@{self.name}"


def upstream(values: Iterable[Value]) -> list[Value]:
    """The values and all that they depend on."""
    found = list(dict.fromkeys(values))
    for value in found:
        found += [parent for parent in dict.fromkeys(value.parents) if parent not in found]
    return found


class Graph:
    def __init__(self, draw: random.Random) -> None:
        self.lines: list[str] = []
        self.named: dict[str, Value] = {}
        self.helpers: dict[str, str] = {}
        self._draw, self._count = draw, 0
        self._has_scale = False
        self._rows_input()
        self._variable()
        growth = [self._unary, self._binary, self._reduction, self._dense] * 3 + [self._rows_input, self._variable]
        growth += [self._scalar_input, self._scaled, self._loop, self._helper, self._helper, self._branch]
        growth += [self._while_loop, self._gradient, self._embedding]
        for _ in range(draw.randint(3, 9)):
            draw.choice(growth)()
        for _ in range(draw.randint(0, 3)):
            draw.choice([self._update, self._counter, self._training, self._training])()

    def having(self, *roles: Role) -> list[Value]:
        return [value for value in self.named.values() if value.role in roles]

    def _pick(self, *shapes: Shape) -> Value:
        found = self.having(Role.TENSOR, Role.INPUT, Role.OPTIONAL_INPUT, Role.VARIABLE)
        found = [value for value in found if value.shape in shapes]
        return self._draw.choices(found, range(1, len(found) + 1))[0]

    def _any(self) -> Value:
        return self._pick(Shape.ROWS, Shape.VECTOR, Shape.SCALAR)

    def _new(self, stem: str, role: Role, shape: Shape, *parents: Value, writes: tuple[Value, ...] = ()) -> Value:
        self._count += 1
        value = Value(f"{stem}{self._count}", role, shape, parents, writes)
        self.named[value.name] = value
        return value

    def _bind(self, stem: str, role: Role, shape: Shape, text: str, *parents: Value) -> Value:
        value = self._new(stem, role, shape, *parents)
        self.lines.append(f"{value} = {text}")
        return value

    def _tensor(self, text: str, *parents: Value) -> Value:
        """Binds a tensor of its operands' broadcast shape, at times to the name of the first."""
        shape, first = min((parent.shape for parent in parents), key=lambda shape: shape.value), parents[0]
        if first.role is Role.TENSOR and self._draw.random() < 0.35:
            self.lines.append(f"{first} = {text}")
            self.named[first.name] = Value(first.name, Role.TENSOR, shape, parents)
            return self.named[first.name]
        return self._bind("h", Role.TENSOR, shape, text, *parents)

    def _number(self) -> float:
        return round(self._draw.uniform(0.2, 1.2), 2)

    def _rows_input(self) -> None:
        self._bind("x", Role.INPUT, Shape.ROWS, f"tf.placeholder(tf.float32, [None, {WIDTH}])")

    def _scalar_input(self) -> Value:
        if self._draw.random() < 0.5:
            return self._bind("gain", Role.INPUT, Shape.SCALAR, "tf.placeholder(tf.float32, shape=[])")
        text = f"tf.placeholder_with_default({self._number()}, [])"
        return self._bind("gain", Role.OPTIONAL_INPUT, Shape.SCALAR, text)

    def _variable(self, shape: Shape = Shape.VECTOR) -> Value:
        size = [WIDTH] if shape is Shape.VECTOR else [WIDTH, WIDTH]
        forms = [
            f"tf.Variable(tf.random_normal({size}, stddev={self._number()}))",
            f"tf.Variable(tf.fill({size}, {self._number()}), name='weights')",
            f"tf.Variable(rng.uniform(-1, 1, {size}), dtype=tf.float32)",
            f"tf.get_variable('v{self._count}', {size})",
        ]
        return self._bind("w", Role.VARIABLE, shape, self._draw.choice(forms))

    def _unary(self) -> None:
        operand = self._any()
        self._tensor(self._draw.choice(UNARY).format(operand), operand)

    def _binary(self) -> None:
        operands = self._any(), self._any()
        self._tensor(self._draw.choice(BINARY).format(*operands), *operands)

    def _reduction(self) -> None:
        rows = self._pick(Shape.ROWS)
        axis = self._draw.choice(["", ", 0", ", reduction_indices=[0]"])
        self._bind("mean", Role.TENSOR, Shape.VECTOR if axis else Shape.SCALAR, f"tf.reduce_mean({rows}{axis})", rows)

    def _dense(self) -> None:
        rows, kernel = self._pick(Shape.ROWS), self._variable(Shape.OTHER)
        self._tensor(f"tf.tanh(tf.matmul({rows}, {kernel}))", rows, kernel)

    def _embedding(self) -> None:
        table = self._variable(Shape.OTHER)
        text = f"tf.reduce_mean(tf.nn.embedding_lookup({table}, {self._draw.choices(range(WIDTH), k=3)}), 0)"
        self._bind("embedded", Role.TENSOR, Shape.VECTOR, text, table)

    def _scaled(self) -> None:
        """Uses a Python number whose name is then bound to another."""
        operand = self._any()
        self.lines.append("scale *= 0.5" if self._has_scale else f"scale = {self._number()}")
        self._has_scale = True
        self._tensor(f"{operand} * scale", operand)
        if self._draw.random() < 0.5:
            self.lines.append("scale += 1")

    def _loop(self) -> None:
        start = self._pick(Shape.ROWS)
        result = self._bind("deep", Role.TENSOR, Shape.ROWS, f"{start} * 1.0", start)
        term = self._draw.choice(["0.1 * depth", f"tf.Variable(tf.fill([{WIDTH}], 0.1 * depth))"])
        self.lines += [f"for depth in range({self._draw.randint(1, 3)}):", f"    {result} = tf.tanh({result} + {term})"]

    def _helper(self) -> None:
        name, rows = self._draw.choice(list(HELPERS)), self._pick(Shape.ROWS)
        self.helpers[name] = HELPERS[name]
        if name == "halves":
            low, high = (self._new(stem, Role.TENSOR, Shape.ROWS, rows) for stem in ("low", "high"))
            self.lines.append(f"{low}, {high} = halves({rows})")
            return
        extra = {"squash": ["", ", gain=0.5"], "layer": ["", ", tf.nn.tanh"], "shared": [", 'left'", ", 'right'"]}
        self._tensor(f"{name}({rows}{self._draw.choice(extra[name])})", rows)

    def _branch(self) -> None:
        operand, test = self._any(), self._any()
        text = f"tf.cond(tf.reduce_mean({test}) > 0.1234, lambda: {operand} * 0.5, lambda: tf.cos({operand}))"
        self._bind("chosen", Role.TENSOR, operand.shape, text, operand, test)

    def _while_loop(self) -> None:
        start = self._any()
        text = f"tf.while_loop(lambda i, v: i < 3, lambda i, v: (i + 1, tf.sin(v) + 0.1), [0, {start} * 1.0])[1]"
        self._bind("looped", Role.TENSOR, start.shape, text, start)

    def _gradient(self) -> None:
        source = self._pick(Shape.ROWS)
        text = f"tf.gradients(tf.reduce_sum(tf.sin({source}) * {self._number()}), {source})[0]"
        self._bind("slope", Role.TENSOR, Shape.ROWS, text, source)

    def _update(self) -> None:
        target = self._draw.choice([value for value in self.having(Role.VARIABLE) if value.shape is Shape.VECTOR])
        source = self._any()
        amount = f"tf.fill([{WIDTH}], tf.reduce_mean(tf.tanh({source})))"
        forms = ["tf.assign({}, {})", "tf.assign_add({}, {})", "{}.assign_sub({})", "tf.group({}.assign({}))"]
        update = self._new("update", Role.UPDATE, Shape.OTHER, source, target, writes=(target,))
        self.lines.append(f"{update} = {self._draw.choice(forms).format(target, amount)}")

    def _counter(self) -> None:
        """A tensor that counts the runs that need it."""
        count, source = self._bind("calls", Role.VARIABLE, Shape.OTHER, "tf.Variable(0, trainable=False)"), self._any()
        counted = self._new("counted", Role.UPDATE, Shape.OTHER, source, count, writes=(count,))
        self.lines += [f"with tf.control_dependencies([tf.assign_add({count}, 1)]):", f"    {counted} = {source} * 2.0"]

    def _training(self) -> None:
        """Every gradient waits for the error, so the loss and what leads to it are from before the update."""
        rows, bias = self._pick(Shape.ROWS), self._variable()
        text = f"tf.reduce_mean(tf.square(tf.tanh({rows} + {bias}) - {self._number()}))"
        loss = self._bind("loss", Role.TENSOR, Shape.OTHER, text, rows, bias)
        parents, rate, counting = [loss], str(round(self._number() / 10, 3)), ""
        match self._draw.randrange(4):
            case 0:
                parents.append(self._scalar_input())
                rate = f"0.1 * {parents[-1]}"
            case 1:
                step = self._bind("steps", Role.VARIABLE, Shape.OTHER, "tf.Variable(0, trainable=False)")
                rate, counting = f"tf.train.exponential_decay(0.1, {step}, 2, 0.7)", f", global_step={step}"
        optimizer = "tf.train." + self._draw.choice(OPTIMIZERS).format(rate)
        match self._draw.randrange(4):
            case 0:
                text = f"{optimizer}.minimize({loss}, var_list=[{bias}]{counting})"
            case 1:
                self.lines += [f"optimizer = {optimizer}", f"pairs = optimizer.compute_gradients({loss})"]
                self.lines.append("pairs = [(tf.clip_by_value(g, -0.1, 0.1), v) for g, v in pairs if g is not None]")
                text = f"optimizer.apply_gradients(pairs{counting})"
            case _:
                text = f"{optimizer}.minimize({loss}{counting})"
        self._bind("train_op", Role.TRAINING, Shape.OTHER, text, *parents)
