"""Renames what moved, and changes the arguments of calls whose signature or defaults changed."""

import ast
import re
from functools import partial

from migrator import bundle, tfapi
from migrator.analysis.gradient_paths import is_differentiated_twice, takes_no_gradient
from migrator.analysis.mentions import Mention, no_equal
from migrator.analysis.symbols import canonical_set, position_of
from migrator.analysis.syntax import argument, dotted_name, has_starred, imported_names, words
from migrator.analysis.trace import Blocker, Occurrence
from migrator.analysis.values import NONE, Function, Node, Partial, Sequence, Value
from migrator.edits import lists
from migrator.edits.editor import Editor
from migrator.project.trees import parents_in
from migrator.staging.rewrite import Rewrite

# Given a list of tables, these split the ids among them by remainder. TensorFlow 2's split them by division.
SHARDED = canonical_set("nn.embedding_lookup nn.embedding_lookup_sparse nn.nce_loss nn.sampled_softmax_loss")
# This one split them by division, unless it was asked not to.
SAFE_LOOKUP = "nn.safe_embedding_lookup_sparse"
SPLITS = canonical_set("split unstack")
# TensorFlow 2's take any number of axes, and so have to know the rank.
POOLS = canonical_set("nn.max_pool nn.avg_pool")
# Unless the program calls them itself, these are for `compile`. A saved model that named a piece would not load.
COMPILED = words(
    "keras.metrics.binary_accuracy keras.backend.binary_crossentropy keras.backend.categorical_crossentropy "
    "keras.backend.sparse_categorical_crossentropy"
)
STOPS_AT_LABELS = "nn.softmax_cross_entropy_with_logits"
KEYWORD = re.compile(r"\w+( *= *)")
COMPLEMENTED_TWICE = re.compile(r"^(rate *= *)1 - \(1\.?0? ?- ?([\w.\[\]'\"]+)\)$")
SCHEDULE = re.compile(r"train\.(\w+_decay\w*|piecewise_constant\w*)")


def apply(rewrite: Rewrite) -> None:
    for mention in rewrite.mentions:
        means_tf1 = rewrite.means_tf1(mention) or mention.is_keras_in_graph or mention.is_of_tflearn
        if mention.syntax in rewrite.claimed or _is_removed(rewrite, mention) or not means_tf1:
            continue
        parent = parents_in(mention.module.tree)[mention.syntax]
        if _stays_with_keras(rewrite, mention, parent):
            continue
        if parent in rewrite.resolved_calls and any(
            value in rewrite.plan.lifetimes.erased for value in rewrite.values(parent)
        ):
            continue
        if mention.resolved.is_module:
            _module(rewrite, mention, parent)
        elif isinstance(parent, ast.Call) and parent.func is mention.syntax and not mention.resolved.rest:
            _call(rewrite, mention, parent)
        else:
            _value(rewrite, mention)


def _is_removed(rewrite: Rewrite, mention: Mention) -> bool:
    """Whether the mention is in code that another rule took out."""
    parents, editor = parents_in(mention.module.tree), rewrite.editor(mention.module)
    node: ast.AST = mention.syntax
    while node in parents:
        node = parents[node]
        change = editor.changes.get(node) if isinstance(node, ast.stmt) else None
        if change and change.removed and not change.moved:
            # A reader's settings move to where it reads.
            return not any(
                source.reader
                and source.reader.at.statement is node
                and mention.syntax is not getattr(source.reader.syntax, "func", None)
                for source in rewrite.trace.sources
            )
        if (
            isinstance(node, ast.withitem)
            and isinstance(block := parents[node], ast.With)
            and editor.change(block).unwrapped
        ):
            return True
    return False


def _stays_with_keras(rewrite: Rewrite, mention: Mention, parent: ast.AST) -> bool:
    """Whether Keras 3's own function serves better here than its piece."""
    name = mention.resolved.name
    if name == "keras.backend.batch_dot":  # In standalone Keras it has had the new meaning since 2.3.
        return _is_of_standalone_keras(rewrite, mention)
    if name not in COMPILED or getattr(parent, "func", None) is mention.syntax:
        return False
    calls = rewrite.resolved_calls.items()
    return not any(resolved.name == name and call.func not in rewrite.trace.symbols for call, (_, resolved) in calls)


def _is_of_standalone_keras(rewrite: Rewrite, mention: Mention) -> bool:
    """By now an import of its backend names `tensorflow.keras`, so the program's other imports have to tell."""
    imported = (path for module in rewrite.program.modules.values() for path in imported_names(module.tree).values())
    is_spelled_out = ".keras." in (dotted_name(mention.syntax) or "")
    return not is_spelled_out and any(path.partition(".")[0] == "keras" for path in imported)


def _module(rewrite: Rewrite, mention: Mention, parent: ast.AST) -> None:
    """An alias such as `slim = tf.contrib.slim` goes, as its uses are renamed in full."""
    editor, target = rewrite.editor(mention.module), mention.resolved.symbol.target if mention.resolved.symbol else "tf"
    if isinstance(parent, ast.Assign) and all(isinstance(name, ast.Name) for name in parent.targets):
        editor.remove(parent)
    elif target:
        editor.replace(mention.syntax, rewrite.dotted(mention.module, target))
    else:
        raise no_equal(mention)


def _spelled(rewrite: Rewrite, mention: Mention, target: str) -> str:
    """The new name, or the author's own spelling where that still works."""
    written = dotted_name(mention.syntax) or ""
    is_same = target == f"tf.{mention.resolved.spelling}" and not mention.resolved.through_v1
    if is_same and rewrite.is_imported(mention):
        return written
    return ".".join([rewrite.dotted(mention.module, target), *mention.resolved.rest])


def _value(rewrite: Rewrite, mention: Mention) -> None:
    symbol, module = mention.resolved.symbol, mention.module
    rest = "".join(f".{name}" for name in mention.resolved.rest)
    if symbol is None and not mention.is_tf1_only and _is_off_the_main_path(rewrite, mention):
        # 1.15 did not have the name either, so this line fails alike before and after.
        rewrite.broken_names.add(mention.resolved.spelling)
        return
    if symbol is None:
        if mention.resolved.through_v1 or not tfapi.exists_in_tf2(mention.resolved.spelling):
            raise no_equal(mention)
        return
    if symbol.name.startswith("app.flags.FLAGS") and (
        rewrite.trace.flags_read_early or "__flags" in module.text or "_parse_flags" in module.text
    ):
        text = rewrite.piece(module, "LAZY_FLAGS") + symbol.name.removeprefix("app.flags.FLAGS") + rest
    elif symbol.name == "Variable" and not _is_called_elsewhere(rewrite, mention):
        text = rewrite.dotted(module, "tf.Variable") + rest
    elif symbol.target and (symbol.same_call or rest or not (symbol.params or symbol.piece)):
        text = _spelled(rewrite, mention, symbol.target)
    elif symbol.piece:
        if rest and not bundle.has_member(symbol.piece, mention.resolved.rest[0]):
            message = f"`tf.{mention.resolved.spelling}{rest}` has no TensorFlow 2 equal"
            raise Blocker("MG201", module, mention.syntax, message, "Do without it.")
        text = rewrite.piece(module, symbol.piece) + rest
    elif symbol.target and (text := _as_lambda(rewrite, mention, symbol)):
        pass
    else:
        raise no_equal(mention)
    if text != dotted_name(mention.syntax):
        rewrite.editor(module).replace(mention.syntax, text)


def _is_off_the_main_path(rewrite: Rewrite, mention: Mention) -> bool:
    return all(at.speculative or _is_one_option(at) for at, _ in rewrite.trace.values[mention.syntax])


def _is_one_option(at: Occurrence) -> bool:
    """Whether a statement is for one of several named choices, such as that of an optimizer."""
    match at.parent and at.parent.statement:
        case ast.If(ast.Compare(ops=[ast.Eq()], comparators=[ast.Constant(str())]), body) as branch if at.parent:
            is_later = at.parent.parent and getattr(at.parent.parent.statement, "orelse", None) == [branch]
            return at.statement in body and bool(is_later)
    return False


def _is_called_elsewhere(rewrite: Rewrite, mention: Mention) -> bool:
    return any(
        resolved.name == "Variable" and "Variable" not in ast.unparse(call.func)
        for call, (_, resolved) in rewrite.resolved_calls.items()
    )


def _as_lambda(rewrite: Rewrite, mention: Mention, symbol: tfapi.Symbol) -> str:
    """A function that is only handed around keeps its target if the calls made through it need no change."""
    calls = [
        call
        for call, (_, resolved) in rewrite.resolved_calls.items()
        if resolved.name == symbol.name and call.func not in rewrite.trace.symbols
    ]
    for positional, keywords in [
        (["x"], {}),
        *(([ast.unparse(a) for a in c.args], {k.arg or "": ast.unparse(k.value) for k in c.keywords}) for c in calls),
    ]:
        changed = tfapi.rewrite_call(symbol, positional, keywords, False)
        if (
            not changed
            or not changed.callee
            or changed.arguments != [*((None, text) for text in positional), *keywords.items()]
        ):
            return ""
    return _spelled(rewrite, mention, symbol.target or "")


def _call(rewrite: Rewrite, mention: Mention, call: ast.Call) -> None:
    symbol, module = mention.resolved.symbol, mention.module
    editor = rewrite.editor(module)
    if symbol is None:
        _value(rewrite, mention)
        return
    if symbol.name == "device":
        _ask_device_function(rewrite, mention, call)
    positional = [editor.original(arg) for arg in call.args]
    keywords = {keyword.arg: editor.original(keyword.value) for keyword in call.keywords if keyword.arg}
    if set(_given(rewrite, argument(call, -1, "partitioner"))) == {NONE} and not symbol.target:
        keywords["partitioner"] = "None"  # A wrapper hands on its default. The piece refuses anything else.
    if _shards_by_remainder(rewrite, symbol.name, call):
        if not symbol.piece:
            raise no_equal(mention, call)
        editor.replace(call.func, rewrite.piece(module, symbol.piece))
        return
    if symbol.name == "nn.moments" and is_differentiated_twice(rewrite.trace, call):
        editor.replace(call.func, rewrite.piece(module, "moments"))
        return
    if symbol.name == "constant" and symbol.piece and _shapes_a_named_list(rewrite, call):
        editor.replace(call.func, rewrite.piece(module, symbol.piece))
        return
    if symbol.name == STOPS_AT_LABELS and takes_no_gradient(rewrite.trace, argument(call, 1, "labels")):
        symbol = tfapi.lookup(f"{STOPS_AT_LABELS}_v2") or symbol
    changed = tfapi.rewrite_call(symbol, positional, keywords, has_starred(call))
    if changed is None:
        raise no_equal(mention, call if symbol.target or symbol.piece else None)
    callee = rewrite.piece(module, changed.piece) if changed.piece else _spelled(rewrite, mention, changed.callee or "")
    if symbol.name in POOLS and any(map(_has_no_rank, _given(rewrite, argument(call, 0, "value")))):
        callee = rewrite.dotted(module, f"{changed.callee}2d")
    if SCHEDULE.fullmatch(symbol.name) and _runs_eagerly(rewrite):
        callee = f"{rewrite.piece(module, 'lazy_schedule')}({callee})"
    if callee != dotted_name(call.func):
        editor.replace(call.func, callee)
    if changed.arguments != [*((None, text) for text in positional), *keywords.items()]:
        if has_starred(call):
            raise no_equal(mention, call)
        tf = rewrite.tf(module) if any(tfapi.TF_ALIAS in text for _, text in changed.arguments) else ""
        found, opening = lists.members(editor, call)
        start, end = (found[0][1], found[-1][2]) if found else (opening - 1, opening)
        editor.replace_span(start, end, partial(_arguments, editor, symbol, call, tf))


def _ask_device_function(rewrite: Rewrite, mention: Mention, call: ast.Call) -> None:
    """TensorFlow 2 takes only a device's name, so the function is asked once for all the ops under it."""
    given = argument(call, 0, "device_name_or_function")
    values = _given(rewrite, given)
    if given and any(isinstance(value, Function | Partial) or getattr(value, "cls", None) for value in values):
        editor = rewrite.editor(mention.module)
        editor.replace(given, editor.filled(rewrite.piece(mention.module, "device_for_ops") + "({})", given))


def _runs_eagerly(rewrite: Rewrite) -> bool:
    names = {mention.resolved.name for mention in rewrite.mentions}
    is_switched_off = any(name.startswith("disable_") for name in names)
    is_eager = "enable_eager_execution" in names or not (rewrite.is_written_for_tf1 or is_switched_off)
    return is_eager and not rewrite.trace.sites


def _given(rewrite: Rewrite, given: ast.expr | None) -> list[Value]:
    return rewrite.options_of(given) if given else []


def _may_be_list(rewrite: Rewrite, given: ast.expr | None) -> bool:
    return any(isinstance(value, Sequence) for value in _given(rewrite, given))


def _shards_by_remainder(rewrite: Rewrite, function: str, call: ast.Call) -> bool:
    if function not in SHARDED and function != SAFE_LOOKUP:
        return False
    strategy = argument(call, position_of(function, "partition_strategy"), "partition_strategy")
    by_remainder = "div" not in ast.unparse(strategy) if strategy else function in SHARDED
    tables = argument(call, 0, "params") or argument(call, 0, "weights") or argument(call, 0, "embedding_weights")
    is_split = any(
        type(value) is Node and value.name in SPLITS and not value.whole for value in _given(rewrite, tables)
    )
    return by_remainder and (is_split or _may_be_list(rewrite, tables))


def _has_no_rank(value: Value) -> bool:
    """Whether this is a placeholder without a shape, or the result of a `squeeze` that names no axis."""
    match value:
        case Node(name="placeholder", syntax=ast.Call() as call):
            shape = argument(call, 1, "shape")
            return shape is None or ast.unparse(shape) == "None"
        case Node(name="squeeze", syntax=ast.Call() as call):
            return not (argument(call, 1, "axis") or argument(call, 3, "squeeze_dims"))
    return False


def _shapes_a_named_list(rewrite: Rewrite, call: ast.Call) -> bool:
    """The call's text doesn't show whether such a list fills the shape."""
    values = argument(call, 0, "value")
    return (
        bool(argument(call, 2, "shape")) and type(values) not in (ast.List, ast.Tuple) and _may_be_list(rewrite, values)
    )


def _arguments(editor: Editor, symbol: tfapi.Symbol, call: ast.Call, tf: str) -> str:
    def text(node: ast.expr) -> str:
        needs_brackets = isinstance(node, ast.Tuple | ast.NamedExpr | ast.Yield) and editor.original(node)[0] != "("
        return f"({editor.render(node)})" if needs_brackets else editor.render(node)

    positional, keywords = (
        [text(arg) for arg in call.args],
        {keyword.arg or "": text(keyword.value) for keyword in call.keywords},
    )
    changed = tfapi.rewrite_call(symbol, positional, keywords, False)
    assert changed
    signs = {each.arg: found[1] for each in call.keywords if (found := KEYWORD.match(editor.original(each)))}
    usual = next(iter(signs.values()), "=")
    texts: list[str | None] = [
        (name + signs.get(name, usual) if name else "") + value.replace(tfapi.TF_ALIAS, tf)
        for name, value in changed.arguments
    ]
    texts = [text and COMPLEMENTED_TWICE.sub(r"\1\2", text) for text in texts]
    return "(" * (not call.args and not call.keywords) + lists.joined(editor, call, texts)
