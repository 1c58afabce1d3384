"""Makes a program that reads queues or datasets, where each run has to take the very elements that it took."""

import random
from dataclasses import dataclass, field
from textwrap import indent

from differential.layouts import laid_out
from differential.programs import IMPORT, SHOW

HEADER = f"""import sys

import numpy as np
{IMPORT}

XS = (np.arange(14).reshape(7, 2) / 10).astype(np.float32)
YS = np.arange(7).astype(np.int32)
np.savetxt('a.csv', np.c_[XS, YS][:4], '%.1f,%.1f,%d')
np.savetxt('b.csv', np.c_[XS, YS][4:], '%.1f,%.1f,%d')
np.c_[XS, YS].astype(np.float32).tofile('rows.bin')"""
HELPERS = """def spread(t, by=2):
    return t * by - 0.1


def fields(line):
    first, second, label = tf.decode_csv(line, [[0.0], [0.0], [0]])
    return tf.stack([first, second]), label


def pairs():
    for pair in zip(XS, YS):
        yield pair"""
# `X` and `Y` are one record, and `EPOCHS` is how often the source is read.
QUEUE_SOURCES = (
    "X, Y = tf.train.slice_input_producer([XS, YS], num_epochs=EPOCHS, shuffle=False)",
    "both = tf.train.slice_input_producer([XS, YS], EPOCHS)\nX = both[0]\nY = both[1]",
    "index = tf.train.range_input_producer(7, EPOCHS, False).dequeue()\nX, Y = tf.gather(XS, index), index",
    "files = tf.train.string_input_producer(['a.csv', 'b.csv'], num_epochs=EPOCHS, shuffle=False)\n"
    "_, line = tf.TextLineReader().read(files)\nX, Y = fields(line)",
    "reader = tf.TextLineReader(skip_header_lines=1)\n"
    "X, Y = fields(reader.read(tf.train.string_input_producer(['a.csv', 'b.csv'], EPOCHS))[1])",
    "reader = tf.FixedLengthRecordReader(12)\n"
    "key, raw = reader.read(tf.train.string_input_producer(['rows.bin'], EPOCHS))\n"
    "row = tf.reshape(tf.decode_raw(raw, tf.float32), [3])\nX, Y = row[:2], tf.cast(row[2], tf.int32)",
)
RECORD_OPS = (
    "X = X * scale",
    "X = spread(X)",
    "X += tf.cast(Y, tf.float32)",
    "Y = Y + size",
    "scale += 0.5",
    "size += 1",
    "if len(sys.argv) < 5:\n    X = -X",
    "if len(sys.argv) > 5:\n    X = X * 3\nelse:\n    Y = Y * 2",
    "for turn in range(2):\n    X = X + turn * scale",
    "X = tf.cond(Y > 3, lambda: X + 1, lambda: X - scale)",
    "X = tf.reshape(tf.py_func(lambda a: a[::-1] * 2, [X], tf.float32), [2])",
    "print('record', X.shape, size)",
)
BATCHINGS = (
    "X, Y = tf.train.batch([X, Y], size)",
    "X, Y = tf.train.batch([X, Y], batch_size=size, allow_smaller_final_batch=True)",
    "X, Y = tf.train.shuffle_batch([X, Y], size, 20, 2)",
    "X, Y = tf.train.batch_join([[X, Y]], size)",
    "got = tf.train.batch({'x': X, 'y': Y}, size)\nX, Y = got['x'], got['y']",
    "X, Y = tf.train.batch([tf.stack([X, -X]), tf.stack([Y, Y])], size, enqueue_many=True)",
    "X, Y = tf.train.maybe_batch([X, Y], Y > 1, size)",
    "Y, X = tf.train.batch([Y, X], size)\nX = X * scale",
    "X, Y = X[None], Y[None]",
)
DATASET_SOURCES = (
    "tf.data.Dataset.from_tensor_slices((XS, YS))",
    "tf.data.Dataset.from_tensor_slices((XS * scale, YS))",
    "tf.data.TextLineDataset(['a.csv', 'b.csv']).map(fields)",
    "tf.data.Dataset.from_generator(pairs, (tf.float32, tf.int32), ([2], []))",
)
FED_SOURCE = "tf.data.Dataset.from_tensor_slices((@rows, YS))"
DATASET_OPS = (
    "data = data.map(lambda a, b: (a * scale, b))",
    "data = data.map(lambda a, b: (spread(a, size), b + 1))",
    "data = data.filter(lambda a, b: b > 0)",
    "data = data.skip(1)",
    "data = data.shuffle(5)",
    "scale += 0.5",
    "size += 1",
    "if len(sys.argv) < 5:\n    data = data.take(5)",
)
MODEL = """@w = tf.Variable([0.5, -0.3])
@out = tf.reduce_sum(@x * @w, 1)
@loss = tf.reduce_mean(tf.square(tf.tanh(@out) - tf.cast(@y, tf.float32) / 9))
@train = tf.train.GradientDescentOptimizer(0.1).minimize(@loss)
@total = tf.Variable(0, trainable=False)
@tally = @total.assign_add(tf.reduce_sum(@y))"""
FETCHES = ("@x", "@y", "[@x, @y]", "@out", "[@loss, @train]", "@train", "@tally", "[@tally, @y]", "tf.shape(@x)")
UNREAD = ("show('state', sess.run([@w, @total]))", "show('fed', sess.run(@out, {@x: XS[:ROWS]}))")


@dataclass
class Input:
    """The code that gives `X` and `Y`, and what a session does to start reading it, or to read it again."""

    lines: list[str]
    starts: list[str] = field(default_factory=list)
    feeds: list[str] = field(default_factory=lambda: [""])


def _some(draw: random.Random, choices: tuple[str, ...]) -> list[str]:
    return draw.choices(choices, k=draw.randint(0, 3))


def _queue(draw: random.Random, epochs: int | None) -> Input:
    source = draw.choice(QUEUE_SOURCES).replace("EPOCHS", str(epochs))
    return Input([source, *_some(draw, RECORD_OPS), draw.choice(BATCHINGS)])


def _dataset(draw: random.Random, epochs: int | None, source: str = "") -> list[str]:
    ends = draw.sample([f"repeat({epochs})", "batch(size)"], 2)
    return [
        f"data = {source or draw.choice(DATASET_SOURCES)}",
        *_some(draw, DATASET_OPS),
        f"data = data.{'.'.join(ends)}",
    ]


def _iterator(draw: random.Random, epochs: int | None, name: str) -> Input:
    take = draw.choice(
        [f"X, Y = @{name}.get_next()", f"element = @{name}.get_next()\nX, Y = element[0] + scale, element[1]"]
    )
    lines = _dataset(draw, epochs)
    match draw.choice(["one shot", "initializable", "fed", "structure", "handle"][: 5 if name == "source" else 2]):
        case "one shot":
            return Input([*lines, f"@{name} = data.make_one_shot_iterator()", take])
        case "initializable":
            lines += [f"@{name} = data.make_initializable_iterator()", take]
            return Input(lines, [f"sess.run(@{name}.initializer)"])
        case "fed":
            lines = ["@rows = tf.placeholder(tf.float32, [7, 2])", *_dataset(draw, epochs, FED_SOURCE)]
            lines += [f"@{name} = data.make_initializable_iterator()", take]
            return Input(lines, [f"sess.run(@{name}.initializer, {{@rows: {rows}}})" for rows in ("XS", "XS - k")])
        case "structure":
            lines += [f"@{name} = tf.data.Iterator.from_structure(data.output_types, data.output_shapes)"]
            lines += [f"@first = @{name}.make_initializer(data)", *_dataset(draw, epochs)]
            lines += [f"@second = @{name}.make_initializer(data)", take]
            return Input(lines, ["sess.run(@first)", "sess.run(@second)", "sess.run(@first if k % 2 else @second)"])
        case _:
            lines += ["@first = data.make_one_shot_iterator()", *_dataset(draw, epochs)]
            lines += ["@second = data.make_initializable_iterator()", "@handle = tf.placeholder(tf.string, [])"]
            lines += [f"@{name} = tf.data.Iterator.from_string_handle(@handle, data.output_types, data.output_shapes)"]
            start = (
                "sess.run(@second.initializer)\none, two = sess.run([@first.string_handle(), @second.string_handle()])"
            )
            return Input([*lines, take], [start], [", {@handle: one}", ", {@handle: two}"])


def _input(draw: random.Random, epochs: int | None, name: str, targets: str) -> Input:
    made = _queue(draw, epochs) if draw.random() < 0.55 else _iterator(draw, epochs, name)
    x, y = f"{name}_x", f"{name}_y"
    lines = [line.replace("XS", "\0").replace("YS", "\1") for line in made.lines]
    made.lines = [line.replace("X", x).replace("Y", y).replace("\0", "XS").replace("\1", "YS") for line in lines]
    if draw.random() < 0.3 and not any("@" in line for line in made.lines):
        body = indent("\n".join([*made.lines, f"return {x}, {y}"]), "    ")
        made.lines = [f"def {name}_inputs(size, scale):\n{body}", f"{targets} = {name}_inputs(size, scale)"]
    else:
        made.lines.append(f"{targets} = {x}, {y}")
    return made


def _statement(draw: random.Random, runs: list[str], starts: list[str], ends: bool, nesting: int = 0) -> str:
    chance, run = draw.random(), draw.choice(runs)
    if chance < 0.45 or nesting == 2:
        return f"try:\n    {run}\nexcept tf.errors.OutOfRangeError:\n    print('empty')" if ends else run
    if chance < 0.55:
        return draw.choice([*starts, *starts, UNREAD[0], "k += 1"])
    if chance < 0.65 and ends:
        return f"try:\n    while True:\n        {run}\nexcept tf.errors.OutOfRangeError:\n    print('end')"
    head = draw.choice(["for k in range(3):", "for _ in range(2):", "if k % 2 == 0:", "if len(sys.argv) > 5:"])
    body = [_statement(draw, runs, starts, ends, nesting + 1) for _ in range(draw.randint(1, 3))]
    return "\n".join([head, indent("\n".join(body), "    ")])


def generate(seed: int) -> dict[str, str]:
    draw = random.Random(seed)
    join = draw.choice(["", "", "", "default", "apart", "concat", "cond"])
    # Where one run reads two inputs and one of them ends, it is open what the other has lost.
    epochs = None if join in ("concat", "cond") else draw.choice([None, 1, 2])
    main = _input(draw, epochs, "source", "@x, @y")
    model, starts, feeds, fetches = ["size, scale = 2, 0.5", *main.lines], [main.starts], main.feeds, FETCHES
    if join == "default":
        model.append("@x = tf.placeholder_with_default(@x, [None, 2])")
    elif join:
        other = _input(draw, epochs, "other", "@x2, @y2")
        model, starts = model + other.lines, [*starts, other.starts]
    if join == "concat":
        model.append("@x, @y = tf.concat([@x, @x2], 0), tf.concat([@y, @y2], 0)")
    elif join == "cond":
        model.append("@mode = tf.placeholder(tf.bool, [])")
        model.append("@x, @y = tf.cond(@mode, lambda: (@x, @y), lambda: (@x2, @y2))")
        feeds = [
            f"{feed[:-1] + ', ' if feed else ', {'}@mode: {mode}}}" for feed in feeds for mode in ("True", "k > 1")
        ]
    # The shape of a batch may be known without reading one.
    runs = [f"show(k, sess.run({fetch}{draw.choice(feeds)}))" for fetch in draw.sample(fetches[:-1], 4)]
    runs += ["show(k, sess.run([@x2, @y2]))"] * 2 * (join == "apart")
    again = [start for choices in starts for start in choices] + [UNREAD[1].replace("ROWS", "3")] * (join == "default")
    opening = ["k = 0", "sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])"]
    opening += [choices[0] for choices in starts if choices]
    opening += ["coord = tf.train.Coordinator()", "threads = tf.train.start_queue_runners(sess, coord)"]
    body = [_statement(draw, runs, again, epochs is not None) for _ in range(draw.randint(3, 5))]
    driver = [*opening, *body, UNREAD[0], "coord.request_stop()", "coord.join(threads)"]
    return laid_out(draw, HEADER, f"{SHOW}\n\n\n{HELPERS}", "\n".join([*model, MODEL]), "\n".join(driver))
