"""Models input pipelines: producers, readers, batches, datasets and iterators."""

import ast
from itertools import combinations

from migrator.analysis.machine import Arguments, Machine, Model
from migrator.analysis.sessions import fetch_items
from migrator.analysis.syntax import argument, has_starred
from migrator.analysis.trace import Frame, Mark, Site, Source
from migrator.analysis.values import (
    NONE,
    Const,
    External,
    Function,
    Kind,
    Node,
    Object,
    Partial,
    Sequence,
    Table,
    Value,
    ancestors,
    join,
    nodes_in,
    options,
    options_but_none,
    outermost,
    varies,
    walk,
)

ADVICE = "Rewrite this part of the pipeline with tf.data by hand; the rest then converts."
BUCKETS = "bucket_by_sequence_length"
SLIM_DATASET = "contrib.slim.dataset.Dataset"
PROVIDER = "contrib.slim.dataset_data_provider.DatasetDataProvider"
PREFETCHER = "contrib.slim.prefetch_queue.prefetch_queue"
DECODER = "contrib.slim.tfexample_decoder.TFExampleDecoder"
PYTHON_CALLBACKS = ("py_func", "py_function", "numpy_function", "from_generator")
# These call their function only when an element is asked for.
LAZY_STAGES = frozenset({"from_generator", "map", "flat_map", "interleave", "filter"})


def _source(machine: Machine, name: str, syntax: ast.AST, shape: Value) -> Source | None:
    """A new source whose element has the structure of `shape`."""
    if not isinstance(syntax, ast.Call) or has_starred(syntax):
        machine.block("MG206", syntax, "the arguments of this input stage can't be followed", "Spell them out.")
        return None
    machine.anchor(syntax)
    source = Source(machine.at, machine.frame, syntax, machine.time, name, NONE)
    whole = machine.node(Kind.TENSOR, syntax, name=name)
    whole.root, whole.pulls, whole.source, whole.inputs = True, True, source, ()
    source.element = _mirror(machine, shape, whole, syntax)
    machine.trace.sources.append(source)
    return source


def _mirror(machine: Machine, shape: Value, whole: Node, syntax: ast.AST) -> Value:
    match options(shape):
        case (Sequence(items=items, names=names), *_):
            members = [_mirror(machine, item, whole, syntax) for item in items.values]
            made = machine.sequence(members, syntax, exact=items.exact)
            made.names = names
            return made
        case (Table(entries=entries), *_):
            return machine.table(
                [(key, _mirror(machine, cell.value, whole, syntax)) for key, cell in entries.items()], syntax
            )
    part = machine.part(whole, syntax)
    part.structured = isinstance(shape, Node) and shape.structured
    return part


def _any_varies(values: list[Value]) -> bool:
    return varies(node for value in values for node in nodes_in(value) if node.kind is not Kind.PRODUCER)


def _require_fixed(machine: Machine, arguments: Arguments, syntax: ast.AST) -> None:
    if _any_varies(arguments.all()):
        machine.block("MG206", syntax, "this queue is filled from tensors that change from run to run", ADVICE)


def _require_fixed_settings(machine: Machine, settings: list[Value], syntax: ast.AST) -> None:
    if _any_varies(settings):
        machine.block("MG206", syntax, "a size of this input stage changes from run to run", "Give it a fixed number.")


def _producer(name: str) -> Model:
    def model(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
        _require_fixed(machine, arguments, syntax)
        machine.anchor(syntax)
        return machine.node(Kind.PRODUCER, syntax, name=name)

    return model


def _slices(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    _require_fixed(machine, arguments, syntax)
    source = _source(machine, "slices", syntax, _one_for_each(machine, arguments.get(0, "tensor_list"), syntax))
    return source.element if source else Object()


def _one_for_each(machine: Machine, given: Value | None, syntax: ast.AST) -> Value:
    """The shape of an element that has a tensor for each member of a list."""
    count = len(given.items.values) if isinstance(given, Sequence) and given.items.exact else 0
    return machine.sequence([NONE] * (count or 1), syntax, exact=bool(count))


def _reader(name: str) -> Model:
    return lambda machine, arguments, syntax: machine.node(Kind.READER, syntax, name=name)


def read(machine: Machine, reader: Node, method: str, arguments: Arguments, syntax: ast.AST) -> Value:
    queues = nodes_in(arguments.get(0, "queue") or NONE)
    if not machine.speculating and (not queues or any(queue.kind is not Kind.PRODUCER for queue in queues)):
        return machine.block("MG206", syntax, "this reader is not fed by an input producer", ADVICE)
    _require_fixed_settings(machine, [arguments.get(1, "num_records") or NONE], syntax)
    source = _source(machine, method, syntax, machine.sequence([NONE, NONE], syntax))
    if source is None:
        return Object()
    source.reader, source.upstream = reader, queues[0] if queues else None
    return source.element


def dequeue(machine: Machine, producer: Node, method: str, arguments: Arguments, syntax: ast.AST) -> Value:
    _require_fixed_settings(machine, arguments.all(), syntax)
    source = _source(machine, method, syntax, NONE)
    if source is None:
        return Object()
    source.upstream = producer
    return source.element


def _slim_dataset(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    readers = options_but_none(arguments.get(1, "reader") or NONE)
    if not all(isinstance(reader, External) and reader.name.endswith(".TFRecordReader") for reader in readers):
        machine.block("MG206", syntax, "the reader of this dataset is not plainly `TFRecordReader`", ADVICE)
    return Object()


def _slim_decoder(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    _require_fixed(machine, arguments, syntax)
    return machine.node(Kind.OTHER, syntax, name=DECODER)


def decoded_items(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    made = machine.node(Kind.TENSOR, syntax, arguments.nodes(), name="decode")
    made.structured = True
    return made


def provided(machine: Machine, provider: Node, arguments: Arguments, syntax: ast.AST) -> Value:
    source = _source(machine, "provided", syntax, _one_for_each(machine, arguments.get(0, "items"), syntax))
    if source is None:
        return Object()
    source.upstream = provider
    return source.element


def _batch(name: str) -> Model:
    def model(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
        position = int(name == BUCKETS)
        given = arguments.get(position, "tensors") or NONE
        if name == BUCKETS and arguments.get(0, "input_length") != NONE:
            return machine.block("MG206", syntax, "the tensors that go into buckets are not listed in the call", ADVICE)
        fetch = argument(syntax, position, "tensors") if isinstance(syntax, ast.Call) else None
        is_plain_data = isinstance(given, Sequence | Table) and not machine.speculating
        if fetch is None or not (nodes_in(given) or is_plain_data):
            return machine.block(
                "MG206", syntax, "what is batched here can't be traced to a reader or producer", ADVICE
            )
        _require_fixed_settings(machine, [value for value in arguments.all() if value is not given], syntax)
        site = Site(machine.at, machine.frame, fetch, machine.time, fetch, fetch_items(machine, fetch))
        source = _source(
            machine,
            name,
            syntax,
            _split(machine, given, syntax) if position else _unwrapped(_stacked(machine, given, syntax)),
        )
        if source is None:
            return Object()
        site.stage = source
        source.sites.append(site)
        machine.trace.sites.append(site)
        return source.element

    return model


def _prefetcher(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    """A stage that several lines may empty, as towers do. It becomes an iterator, and stays where it is."""
    if not nodes_in(_batch("prefetch_queue")(machine, arguments, syntax)):
        return Object()
    source = machine.trace.sources[-1]
    for node in {outermost(each) for each in nodes_in(source.element)}:
        node.root = node.pulls = False
    source.is_iterator = True
    made = iterator(machine, "one_shot", [], syntax)
    made.details["queue"] = source.element
    return made


def _split(machine: Machine, tensors: Value, syntax: ast.AST) -> Value:
    """The lengths, and a list of the rest."""
    assert isinstance(tensors, Sequence)
    length, *rest = tensors.items.values
    return machine.sequence([length, machine.sequence(rest, syntax, exact=tensors.items.exact)], syntax)


def _stacked(machine: Machine, tensors: Value, syntax: ast.AST) -> Value:
    """Each member of a queue's element is one tensor, even if it went in as a list."""
    if isinstance(tensors, Sequence):
        return machine.sequence([NONE] * len(tensors.items.values), syntax, exact=tensors.items.exact)
    return machine.table([(key, NONE) for key in tensors.entries], syntax) if isinstance(tensors, Table) else tensors


def _unwrapped(tensors: Value) -> Value:
    """A batch of a list of one tensor is that tensor, not a list."""
    return tensors.items.values[0] if isinstance(tensors, Sequence) and is_list_of_one(tensors) else tensors


def is_list_of_one(tensors: Value | None) -> bool:
    return isinstance(tensors, Sequence) and tensors.items.exact and len(tensors.items.values) == 1


def _batch_join(name: str) -> Model:
    def model(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
        given = arguments.get(0, "tensors_list") or NONE
        wholes = {node.whole for node in nodes_in(given)}
        members = [whole.source for whole in wholes if whole and whole.source and whole.source.name == "returned"]
        if not isinstance(given, Sequence) or not members or len(members) < len(wholes):
            return machine.block(
                "MG206", syntax, "each joined list has to be the result of one reading function", ADVICE
            )
        _require_fixed_settings(machine, [value for value in arguments.all() if value is not given], syntax)
        for whole in wholes:
            assert whole and whole.source
            whole.source.joined, whole.root, whole.pulls = True, False, False
        source = _source(machine, name, syntax, _unwrapped(_stacked(machine, given.items.values[0], syntax)))
        if source is None:
            return Object()
        source.members = members
        return source.element

    return model


def _read_together(roots: list[Node], results: list[Node]) -> bool:
    """A caller may take one of the results. That must not leave an input alone which another result reads."""
    if all(one.source is other.source or one.excludes(other) for one, other in combinations(roots, 2)):
        return True
    return all({root.source for root in roots} <= {node.source for node in ancestors([each])} for each in results)


def returned_dataset(machine: Machine, frame: Frame) -> Value | None:
    """Makes a source of a call whose whole result is computed from pipelines that the function itself opens."""
    sources = machine.trace.sources
    is_in_sight = frame.direct or frame.call is frame.syntax  # Nothing calls an unused function in another way.
    if not (
        machine.settings.fuse_returns and sources and sources[-1].time >= frame.start and is_in_sight and frame.returns
    ):
        return None
    for occurrence, value in frame.returns:
        leaves = [found for found in walk(value) if not isinstance(found, Sequence | Table)]
        if not leaves or not all(isinstance(leaf, Node) and leaf.kind is Kind.TENSOR for leaf in leaves):
            return None
        roots = [
            node for node in ancestors(nodes_in(value)) if (node.root and not node.draws) or node.kind is Kind.VARIABLE
        ]
        if not roots or not all(root.source and root.time >= frame.start for root in roots):
            return None
        if not _read_together(roots, nodes_in(value)):
            return None
        assert isinstance(occurrence.statement, ast.Return)
    returned = join(value for _, value in frame.returns)
    source = _source(
        machine, "returned", frame.call if frame.direct and frame.call else _unwritten_call(frame), returned
    )
    if source is None:
        return None
    source.returned = returned
    for occurrence, _ in frame.returns:
        assert isinstance(occurrence.statement, ast.Return) and occurrence.statement.value
        fetch = occurrence.statement.value
        site = Site(occurrence, frame, fetch, occurrence.end - 1, fetch, fetch_items(machine, fetch), stage=source)
        machine.trace.anchors.append((occurrence, occurrence.statement))
        source.sites.append(site)
        machine.trace.sites.append(site)
    return source.element


def _unwritten_call(unused: Frame) -> ast.Call:
    return ast.copy_location(ast.Call(ast.Name(getattr(unused.syntax, "name", ""), ast.Load()), [], []), unused.syntax)


def dataset(machine: Machine, name: str, arguments: Arguments, syntax: ast.AST) -> Node:
    """A dataset depends on the outer tensors that its functions use; what they build belongs to the dataset."""
    inputs = arguments.nodes()
    if variables := [node for node in inputs if node.kind is Kind.VARIABLE]:
        inputs.append(machine.node(Kind.TENSOR, syntax, variables))  # They are read each time that an iterator starts.
    start = len(machine.trace.nodes)
    machine.dataset_depth += 1
    for value in [] if name.endswith("from_generator") else arguments.all():
        if any(isinstance(option, Function | Partial) for option in options(value)):
            element = machine.node(Kind.TENSOR, syntax)
            element.structured = True
            is_reducer = name.endswith("group_by_window") and value is _reducer(name, arguments)
            given: list[Value] = [element, machine.node(Kind.DATASET, syntax, name=name)] if is_reducer else []
            machine.call(value, Arguments(given, rest=element), syntax)
    machine.dataset_depth -= 1
    built = machine.trace.nodes[start:]
    captured = [outer for node in built for outer in node.inputs if not outer.inside_dataset]
    made = machine.node(Kind.DATASET, syntax, inputs + captured, name=name)
    calls_python = any(node.name.endswith(PYTHON_CALLBACKS) for node in [made, *built])
    if name.rpartition(".")[2] in LAZY_STAGES and (calls_python or any(n.kind is Kind.VARIABLE for n in captured)):
        made.details["reads_state"] = Const(True)
    return made


def _reducer(name: str, arguments: Arguments) -> Value | None:
    """The function that gets a key and a window, which is a dataset. The method has its receiver before it."""
    return arguments.get(1 if "." in name else 2, "reduce_func")


def iterator(machine: Machine, name: str, inputs: list[Node], syntax: ast.AST) -> Node:
    machine.note(Mark.CREATES_STATE, syntax)
    made = machine.node(Kind.ITERATOR, syntax, name=name)
    if varies(inputs) or (machine.settings.iterators_in_steps and machine.at.loops()):
        # Only starting the iterator needs the tensors that its dataset is made from.
        binding = machine.node(Kind.TENSOR, syntax, inputs, name="bound dataset")
        made.cells["dataset"] = [machine.cell(made, "dataset")]
        machine.store(made.cells["dataset"][0], binding, syntax)
    else:
        machine.anchor(syntax)
    return made


def _iterator(name: str) -> Model:
    return lambda machine, arguments, syntax: iterator(machine, name, arguments.nodes(), syntax)


def _from_handle(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    made = machine.node(Kind.ITERATOR, syntax, nodes_in(arguments.get(0, "string_handle") or NONE), name="handle")
    made.details["by_handle"] = Const(True)
    return made


MODELS: dict[str, Model] = {
    **{
        f"train.{name}": _producer(name) for name in ("string_input_producer", "range_input_producer", "input_producer")
    },
    **{f"{name}Reader": _reader(name) for name in ("TFRecord", "TextLine", "FixedLengthRecord", "WholeFile")},
    **{f"train.{name}": _batch(name) for name in ("batch", "shuffle_batch")},
    **{f"train.{name}": _batch_join(name) for name in ("batch_join", "shuffle_batch_join")},
    f"contrib.training.{BUCKETS}": _batch(BUCKETS),
    PREFETCHER: _prefetcher,
    PROVIDER: _producer(PROVIDER),
    DECODER: _slim_decoder,
    SLIM_DATASET: _slim_dataset,
    "train.slice_input_producer": _slices,
    "train.match_filenames_once": lambda machine, arguments, syntax: machine.node(Kind.TENSOR, syntax),
    "data.make_one_shot_iterator": _iterator("one_shot"),
    "data.make_initializable_iterator": _iterator("initializable"),
    "data.Iterator.from_structure": lambda machine, arguments, syntax: iterator(machine, "from_structure", [], syntax),
    "data.Iterator.from_string_handle": _from_handle,
}
