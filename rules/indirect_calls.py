"""Declines a call whose arguments must change, when it is made through an alias, a `partial` or `**`."""

import ast

from migrator import tfapi
from migrator.analysis.symbols import Resolved, resolve
from migrator.analysis.trace import Blocker, Occurrence
from migrator.analysis.values import Const, External, Partial, Table, Value, options
from migrator.staging.rewrite import Rewrite

UNKNOWN = "x"


def apply(rewrite: Rewrite) -> None:
    for call in rewrite.trace.evaluated_calls:
        is_spelled_out = call.func in rewrite.trace.symbols and all(keyword.arg for keyword in call.keywords)
        for at, callee in () if is_spelled_out else rewrite.trace.values.get(call.func, ()):
            for option in options(callee):
                if type(option) is External or (type(option) is Partial and type(option.callee) is External):
                    _check(rewrite, at, call, option)


def _check(rewrite: Rewrite, at: Occurrence, call: ast.Call, callee: Value) -> None:
    bound = callee if isinstance(callee, Partial) else Partial(callee, ())
    assert isinstance(bound.callee, External)
    resolved = resolve(bound.callee.name)
    if not resolved or not resolved.symbol or resolved.rest or not (resolved.through_v1 or rewrite.is_written_for_tf1):
        return
    positional = [*map(_text, bound.positional), *(ast.unparse(a) for a in call.args if type(a) is not ast.Starred)]
    keywords = {name: _text(value) for name, value in bound.keywords}
    for keyword in call.keywords:
        value = keyword.value
        keywords |= {keyword.arg: ast.unparse(value)} if keyword.arg else _unpacked(rewrite, at, value)
    if not _means_the_same(resolved, positional, keywords):
        message = f"`tf.{resolved.spelling}` takes other arguments in TensorFlow 2, and these are given indirectly"
        raise Blocker("MG201", at.module, call, message, "Call it by its name, with its arguments spelled out.")


def _text(value: Value) -> str:
    return repr(value.value) if isinstance(value, Const) else UNKNOWN


def _unpacked(rewrite: Rewrite, at: Occurrence, mapping: ast.expr) -> dict[str, str]:
    given = [value for where, value in rewrite.trace.values.get(mapping, ()) if where is at]
    tables = [table for value in given for table in options(value) if isinstance(table, Table)]
    entries = [(key, cell) for table in tables for key, cell in table.entries.items() if options(cell.value)]
    return {str(key.value): _text(cell.value) for key, cell in entries if isinstance(key, Const)}


def _means_the_same(resolved: Resolved, positional: list[str], keywords: dict[str, str]) -> bool:
    symbol = resolved.symbol
    assert symbol
    if not symbol.target and not symbol.piece:
        return True  # Another rule converts it, or declines it.
    becomes_piece = bool(symbol.piece) and not symbol.same_call
    changed = tfapi.rewrite_call(symbol, positional, keywords, starred=becomes_piece)
    return changed is not None and changed.arguments == [*((None, text) for text in positional), *keywords.items()]
