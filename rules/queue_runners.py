"""Turns producers, readers and batching queues into a tf.data chain."""

import ast
import operator
import re
from collections.abc import Callable
from functools import partial

from migrator.analysis.pipelines import BUCKETS, PREFETCHER, SLIM_DATASET
from migrator.analysis.syntax import argument, dotted_name, has_starred, last_word
from migrator.analysis.trace import Blocker, Source
from migrator.analysis.values import Kind, Node, Sequence, Value, ancestors, nodes_in
from migrator.edits.spans import resolve
from migrator.project.module import Module
from migrator.project.trees import nodes_under, parents_in
from migrator.staging.rewrite import Rewrite
from migrator.staging.wiring import View
from migrator.writing.elements import joined_form, restoring
from migrator.writing.stages import ADVICE, needs_keys

PRODUCERS = {
    "train.string_input_producer": ("string_tensor", "num_epochs", "shuffle", "seed"),
    "train.range_input_producer": ("limit", "num_epochs", "shuffle", "seed"),
    "train.slice_input_producer": ("tensor_list", "num_epochs", "shuffle", "seed"),
    "train.input_producer": ("input_tensor", "element_shape", "num_epochs", "shuffle", "seed"),
}
TAIL = "enqueue_many shapes dynamic_pad allow_smaller_final_batch"
SHUFFLE_TAIL = "seed enqueue_many shapes allow_smaller_final_batch"
BATCHES = {
    "batch": f"tensors batch_size num_threads capacity {TAIL}".split(),
    "batch_join": f"tensors_list batch_size capacity {TAIL}".split(),
    "shuffle_batch": f"tensors batch_size capacity min_after_dequeue num_threads {SHUFFLE_TAIL}".split(),
    "shuffle_batch_join": f"tensors_list batch_size capacity min_after_dequeue {SHUFFLE_TAIL}".split(),
    "prefetch_queue": ["tensors"],
}
BUCKET_TAIL = "bucket_capacities shapes dynamic_pad allow_smaller_final_batch keep_input"
BUCKETING = f"input_length tensors batch_size bucket_boundaries num_threads capacity {BUCKET_TAIL}".split()
READERS = {
    "TFRecord": ("name", "options"),
    "TextLine": ("skip_header_lines",),
    "FixedLengthRecord": ("record_bytes", "header_bytes", "footer_bytes", "hop_bytes", "name", "encoding"),
    "WholeFile": (),
}
MAKES_SPARSE = re.compile(r"VarLenFeature|Sparse(Feature|Tensor)|strings?.split|(to|serialize)_sparse|from_dense")
KEY_KINDS = {"TFRecord": "tfrecord", "TextLine": "line", "FixedLengthRecord": "fixed"}


def apply(rewrite: Rewrite) -> None:
    for module, call, name in rewrite.calls(*PRODUCERS):
        _require_plain(module, call)
        rewrite.editor(module).replace(call, partial(_producer, rewrite, module, call, name, rewrite.tf(module)))
    for module, call, _ in rewrite.calls("train.match_filenames_once"):
        editor, tf = rewrite.editor(module), rewrite.tf(module)
        editor.replace(
            call,
            partial(lambda e, c, t: f"{t}.io.matching_files({e.render(argument(c, 0, 'pattern'))})", editor, call, tf),
        )
    list(rewrite.calls(*(f"train.{name}" for name in BATCHES), *(f"{name}Reader" for name in READERS)))
    list(rewrite.calls(f"contrib.training.{BUCKETS}", PREFETCHER))
    _name_reader_classes(rewrite)
    _stack_tuples(rewrite)
    for source in {source.syntax: source for source in rewrite.trace.sources}.values():
        module = source.frame.module
        editor = rewrite.editor(module)
        if source.is_iterator:
            _iterate(rewrite, source)
        elif source.name in (*BATCHES, BUCKETS):
            editor.replace(source.syntax, (_buckets if source.name == BUCKETS else _batches)(rewrite, source))
            rewrite.replaced.add(source.syntax)
        elif source.reader:
            editor.replace(source.syntax, _records(rewrite, source, source.reader))
            rewrite.replaced.add(source.syntax)
        elif source.name.startswith("dequeue"):
            editor.replace(source.syntax, partial(_dequeued, rewrite, source))
        if source.at.statement in rewrite.dataset_names:
            _bind(rewrite, source)
    for site in {
        site.syntax: site for site in rewrite.trace.sites if site.stage and site.stage.name == "returned"
    }.values():
        if text := resolve(rewrite.inputs[site.syntax]):
            statement = site.at.statement
            rewrite.claimed.add(statement)
            rewrite.replaced.add(site.syntax)
            rewrite.editor(site.frame.module).replace(statement, f"return {text}")


def _iterate(rewrite: Rewrite, source: Source) -> None:
    """A queue that the program empties itself becomes an iterator."""
    module, chain = source.frame.module, _batches(rewrite, source)
    if source.syntax in rewrite.plan.lifetimes.reopenings.inputs:
        opener = rewrite.piece(module, "RewindableIterator")
    else:
        opener = rewrite.builtin(module, source.syntax, "iter")
    rewrite.editor(module).replace(source.syntax, lambda: f"{opener}({chain()})")
    rewrite.replaced.add(source.syntax)
    for taker, call, method, use in rewrite.methods(Kind.ITERATOR, "dequeue"):
        if use.receiver.syntax is source.syntax:
            editor = rewrite.editor(taker)
            target = getattr(parents_in(taker.tree)[call], "targets", [call])[0]
            restore = restoring(rewrite, source, target)
            editor.replace(
                call, editor.filled(f"{restore}({{}}.get_next())" if restore else "{}.get_next()", method.value)
            )


def _name_reader_classes(rewrite: Rewrite) -> None:
    """slim's description of a dataset holds the class of its reader."""
    is_described = any(resolved.name == SLIM_DATASET for _, resolved in rewrite.resolved_calls.values())
    for mention in rewrite.mentions if is_described else ():
        if mention.resolved.name == "TFRecordReader" and mention.syntax not in rewrite.claimed:
            rewrite.claimed.add(mention.syntax)
            rewrite.editor(mention.module).replace(mention.syntax, f"{rewrite.tf(mention.module)}.data.TFRecordDataset")


def _stack_tuples(rewrite: Rewrite) -> None:
    """A queue made one tensor of a tuple among those that it was given. A dataset would keep its members apart."""
    given = [
        (site.frame.module, site.fetch) for site in rewrite.trace.sites if site.stage and site.stage.name in BATCHES
    ]
    members = {
        member: module
        for module, listed in given
        for member in (listed.values if isinstance(listed, ast.Dict) else getattr(listed, "elts", ()))
    }
    for call, (module, resolved) in rewrite.resolved_calls.items():
        if resolved.name in PRODUCERS and (data := argument(call, 0, PRODUCERS[resolved.name][0])):
            members |= dict.fromkeys(getattr(data, "elts", ()) if "slice" in resolved.name else [data], module)
    for member, module in members.items():
        if any(map(_is_tuple, rewrite.options_of(member))) and not isinstance(member, ast.Starred):
            editor = rewrite.editor(module)
            editor.replace(member, editor.filled(rewrite.tf(module) + ".convert_to_tensor({})", member))


def _is_tuple(value: Value) -> bool:
    return type(value) is Sequence and (value.is_tuple or last_word(value.syntax) == "zip")


def _require_plain(module: Module, call: ast.Call) -> None:
    if has_starred(call):
        raise Blocker("MG206", module, call, "the arguments of this input stage can't be followed", "Spell them out.")


def _given(call: ast.Call, names: tuple[str, ...] | list[str]) -> dict[str, ast.expr]:
    found = {name: argument(call, index, name) for index, name in enumerate(names)}
    return {
        name: node
        for name, node in found.items()
        if node and not (isinstance(node, ast.Constant) and node.value is None)
    }


def _bind(rewrite: Rewrite, source: Source) -> None:
    """The statement that took the tensors now names the dataset, or an iterator over it."""
    statement, editor = source.at.statement, rewrite.editor(source.frame.module)
    assert isinstance(statement, ast.Assign)
    name, is_iterated = rewrite.dataset_names[statement]
    rewrite.claimed.add(statement)
    is_rewound = is_iterated and statement in rewrite.plan.lifetimes.reopenings.inputs
    template = f"{name} = {{}}"
    if is_rewound:
        template = f"{name} = {rewrite.piece(editor.module, 'RewindableIterator')}({{}})"
    elif is_iterated:
        template = f"{name} = {rewrite.builtin(editor.module, statement, 'iter')}({{}})"
    elif any(unit.statement is statement for run in rewrite.plan.runs if not run.site.stage for unit in run.units):
        template = f"{name} = {rewrite.piece(editor.module, 'with_get_next')}({{}})"
    editor.replace(statement, lambda: template.format(editor.render(source.syntax)))
    units = [rewrite.plan.links.units[at] for at in rewrite.trace.occurrences[statement]]
    is_kept = any(slot.kept for unit in units for slot in (unit.merged_into or unit).outputs.values())
    # A build may also find the element in the container that it is put into.
    if is_kept or any(later.built and not later.after.isdisjoint(units) for later in rewrite.plan.links.units.values()):
        target = statement.targets[0]
        if source.reader and not needs_keys(rewrite.plan, source) and isinstance(target, ast.Tuple):
            target = target.elts[1]
        specs, restore = f"{rewrite.piece(editor.module, 'specs_of')}({name})", restoring(rewrite, source, target)
        editor.change(statement).after.append(
            f"{editor.original(target)} = {f'{restore}({specs})' if restore else specs}"
        )


def _producer(rewrite: Rewrite, module: Module, call: ast.Call, name: str, tf: str) -> str:
    editor, nodes = rewrite.editor(module), _given(call, PRODUCERS[name])
    given = {key: editor.render(node) for key, node in nodes.items()}
    first = nodes[PRODUCERS[name][0]]
    data, builtin = editor.render(first), partial(rewrite.builtin, module, call)
    if "range" in name:
        limit = data if isinstance(first, ast.Constant) else f"{builtin('int')}({data})"
        text, size = f"{tf}.data.Dataset.range({limit}, output_type={tf}.int32)", limit
    elif "slice" in name:
        columns = [editor.render(item) for item in first.elts] if isinstance(first, ast.List | ast.Tuple) else None
        held = (
            column for listed in rewrite.options_of(first) if type(listed) is Sequence for column in listed.items.values
        )
        named = f"{builtin('map')}({tf}.convert_to_tensor, {data})" if any(map(_is_tuple, held)) else data
        text = f"({', '.join(columns)}{',' * (len(columns) == 1)})" if columns else f"{builtin('tuple')}({named})"
        text, size = (
            f"{tf}.data.Dataset.from_tensor_slices({text})",
            f"{builtin('len')}({columns[0] if columns else data + '[0]'})",
        )
    else:
        text, size = f"{tf}.data.Dataset.from_tensor_slices({data})", f"{builtin('len')}({data})"
    if (
        any(isinstance(node, ast.Call | ast.ListComp) for node in nodes_under(first))
        or isinstance(first, ast.List)
        and "slice" not in name
    ):
        size = (
            str(len(first.elts))
            if isinstance(first, ast.List) and "slice" not in name
            else f"{tf}.data.UNKNOWN_CARDINALITY"
        )
    shuffle = given.get("shuffle", "True")
    if shuffle != "False" and size != "1":
        size = size if shuffle == "True" else f"{size} if {shuffle} else 1"
        text += f".shuffle({size}{', seed=' + given['seed'] if 'seed' in given else ''})"
    epochs = given.get("num_epochs", "")
    return text + f".repeat({epochs})" * (epochs != "1")


def _dequeued(rewrite: Rewrite, source: Source) -> str:
    editor, call = rewrite.editor(source.frame.module), source.syntax
    assert isinstance(call.func, ast.Attribute)
    count = argument(call, 0, "n") if source.name == "dequeue_many" else None
    return editor.render(call.func.value) + (f".batch({editor.render(count)}, drop_remainder=True)" if count else "")


def _reader_settings(rewrite: Rewrite, source: Source, reader: Node) -> dict[str, ast.expr]:
    """The reader's arguments, which move to the place where it reads."""
    assert isinstance(reader.syntax, ast.Call)
    _require_plain(reader.at.module, reader.syntax)
    settings = {key: node for key, node in _given(reader.syntax, READERS[reader.name]).items() if key != "name"}
    for name in (node for value in settings.values() for node in nodes_under(value) if isinstance(node, ast.Name)):
        path = rewrite.wiring.path_to(View(source.frame, source.time), partial(operator.eq, rewrite.values(name)[-1]))
        if not (reader.at.frame is source.frame or path == name.id) or "hop_bytes" in settings:
            raise Blocker(
                "MG206",
                reader.at.module,
                reader.syntax,
                "this reader's settings are out of sight where it reads",
                "Create the reader there.",
            )
    return settings


def _records(rewrite: Rewrite, source: Source, reader: Node) -> Callable[[], str]:
    module, call = source.frame.module, source.syntax
    editor, tf = rewrite.editor(module), rewrite.tf(module)
    nodes = _reader_settings(rewrite, source, reader)
    queue, count = argument(call, 0, "queue"), argument(call, 1, "num_records")
    assert queue
    keys = needs_keys(rewrite.plan, source)
    keyed = rewrite.piece(module, "keyed_records") if keys and reader.name != "WholeFile" else ""

    def text() -> str:
        given = {key: rewrite.editor(reader.at.module).render(node) for key, node in nodes.items()}
        files = editor.render(queue)
        if reader.name == "WholeFile":
            read = f"lambda name: (name, {tf}.io.read_file(name))" if keys else f"{tf}.io.read_file"
            return f"{files}.map({read})" + ".batch(1)" * bool(count)
        skipped = given.pop("skip_header_lines", None)
        options = given.pop("options", None)
        extra = [f"compression_type={tf}.io.TFRecordOptions.get_compression_type_string({options})"] if options else []
        extra += [f"{'compression_type' if key == 'encoding' else key}={value}" for key, value in given.items()]

        def opened(names: str) -> str:
            return f"{tf}.data.{reader.name}Dataset({', '.join([names, *extra])})" + (
                f".skip({skipped})" if skipped else ""
            )

        # One read never spans two files.
        chunks = f".batch({editor.render(count)})" if count else ""
        if not keys:
            return f"{files}.flat_map(lambda name: {opened('name')}{chunks})" if skipped or count else opened(files)
        arguments = f"lambda name: {opened('name')}, {KEY_KINDS[reader.name]!r}" + (
            f", skipped={skipped}" if skipped else ""
        )
        if count:
            return f"{files}.flat_map(lambda file: {keyed}({tf}.data.Dataset.from_tensors(file), {arguments}){chunks})"
        return f"{keyed}({files}, {arguments})"

    return text


def _joined(rewrite: Rewrite, source: Source, members: str, tf: str) -> str:
    """Readers that share one queue of files deliver what one reader would; others are mixed at random."""
    queues = {
        inner.upstream
        for member in source.members
        for inner in rewrite.trace.sources
        if member.at.covers(inner.time) and inner.upstream
    }
    statements = {member.at for member in source.members}
    shared = [queue for queue in queues if not any(at.covers(queue.time) for at in statements)]
    if len(shared) == len(queues) == 1 and len({ast.dump(member.syntax) for member in source.members}) == 1:
        return f"{members}[0]"
    if len(shared) in (0, len(source.members)) and len(queues) >= len({member.syntax for member in source.members}):
        return f"{tf}.data.Dataset.sample_from_datasets({members}, rerandomize_each_iteration=True)"
    raise Blocker(
        "MG206",
        source.frame.module,
        source.syntax,
        "the joined readers share queues in a way that can't be followed",
        ADVICE,
    )


def _batches(rewrite: Rewrite, source: Source) -> Callable[[], str]:
    module, call = source.frame.module, source.syntax
    editor, tf = rewrite.editor(module), rewrite.tf(module)
    nodes = _given(call, BATCHES[source.name])
    for flag in ("enqueue_many", "dynamic_pad"):
        if flag in nodes and not isinstance(nodes[flag], ast.Constant):
            raise Blocker("MG206", module, nodes[flag], f"`{flag}` is decided at run time", "Write True or False.")
    joined = _joined(rewrite, source, "{}", tf) + joined_form(rewrite, source) if source.members else ""
    is_padded = getattr(nodes.get("dynamic_pad"), "value", False)
    pad_sparse = rewrite.piece(module, "padded_batches") if is_padded and _may_be_sparse(rewrite, source) else ""
    with_shapes = rewrite.piece(module, "with_shapes") if "shapes" in nodes else ""
    has_tensor_size = "batch_size" in nodes and any(map(nodes_in, rewrite.values(nodes["batch_size"])))

    def text() -> str:
        given = {key: editor.render(node) for key, node in nodes.items() if key != "tensors"}
        chain = joined.format(given["tensors_list"]) if joined else resolve(rewrite.inputs[nodes["tensors"]])
        stages = [".unbatch()"] * (given.get("enqueue_many") == "True")
        stages += [f".map({with_shapes}({given['shapes']}))"] if with_shapes else []
        if "shuffle" in source.name:
            capacity = (
                given["capacity"]
                if dotted_name(nodes["capacity"]) or given["capacity"].isdigit()
                else f"{rewrite.builtin(module, call, 'int')}({given['capacity']})"
            )
            stages.append(f".shuffle({capacity}{', seed=' + given['seed'] if 'seed' in given else ''})")
        smaller = given.get("allow_smaller_final_batch", "False")
        drop = {"False": ", drop_remainder=True", "True": ""}.get(smaller, f", drop_remainder=not ({smaller})")
        size = given.get("batch_size")  # None stands for a queue that gives single elements.
        size = f"{tf}.cast({size}, {tf}.int64)" if size and has_tensor_size else size
        if size and pad_sparse:
            stages.append(f".apply({pad_sparse}({size}{drop}))")
        elif size:
            stages.append(f".{'padded_batch' if given.get('dynamic_pad') == 'True' else 'batch'}({size}{drop})")
        return _prefetched(rewrite, source, [chain, *stages], tf)

    return text


def _may_be_sparse(rewrite: Rewrite, source: Source) -> bool:
    sites = [site for stage in (source, *source.members) for site in stage.sites]
    dense = frozenset(node for node in rewrite.trace.nodes if node.name.endswith("to_dense"))
    made = ancestors([node for site in sites for fetch in site.fetches for node in fetch.nodes], stop=dense) - dense
    names = {node.name for node in made}
    if any(name.startswith(("parse_", "io.parse_", "returned")) for name in names):
        names |= {mention.resolved.name for mention in rewrite.mentions}
    return any(map(MAKES_SPARSE.search, names))


def _buckets(rewrite: Rewrite, source: Source) -> Callable[[], str]:
    module, nodes = source.frame.module, _given(source.syntax, BUCKETING)
    editor, tf, piece = rewrite.editor(module), rewrite.tf(module), rewrite.piece(module, "bucketed_batches")
    for option in ("shapes", "keep_input"):
        if option in nodes and getattr(nodes[option], "value", None) is not True:
            raise Blocker("MG206", module, nodes[option], f"buckets are given `{option}`", ADVICE)

    def text() -> str:
        given = [editor.render(nodes[name]) for name in ("bucket_boundaries", "batch_size")]
        if smaller := nodes.get("allow_smaller_final_batch"):
            given.append(f"allow_smaller_final_batch={editor.render(smaller)}")
        chain = [resolve(rewrite.inputs[nodes["tensors"]]), f".apply({piece}({', '.join(given)}))"]
        return _prefetched(rewrite, source, chain, tf)

    return text


def _prefetched(rewrite: Rewrite, source: Source, chain: list[str], tf: str) -> str:
    """The whole chain, on one line or with a line for each stage."""
    editor, parts = rewrite.editor(source.frame.module), [*chain, f".prefetch({tf}.data.AUTOTUNE)"]
    if sum(map(len, parts)) + source.syntax.col_offset < 100:
        return "".join(parts)
    outer = editor.indentation(source.at.statement)
    lines = "".join(f"\n{outer}{editor.step}{part}" for part in parts) + f"\n{outer}"
    is_iterated = source.is_iterator or rewrite.dataset_names.get(source.at.statement, ("", False))[1]
    return lines if is_iterated else f"({lines})"
