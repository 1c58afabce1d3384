"""TensorFlow 1's API on TensorFlow 2: each name and call goes where `migrator.tfapi` sends it."""

import functools
import re
import types

import pytest

from migrator import bundle, tfapi
from migrator.analysis.symbols import IN_GRAPH

tf = pytest.importorskip("tensorflow")

support = types.ModuleType("tf2_support")
exec(compile(bundle.support_text(bundle.piece_names(), None), "tf2_support.py", "exec"), vars(support))


def _value_of(callee, piece):
    return getattr(support, piece) if piece else eval(callee, {"tf": tf})


def _call(symbol, *args, **kwargs):
    values = {f"arg{index}": value for index, value in enumerate(args)} | {f"{key}_": v for key, v in kwargs.items()}

    def text(name):
        if isinstance(values[name], list):
            return f"[*{name}]"  # some rewrites depend on a list being written out
        return repr(values[name]) if values[name] is None or isinstance(values[name], bool) else name

    positional = [text(f"arg{index}") for index in range(len(args))]
    rewrite = tfapi.rewrite_call(symbol, positional, {key: text(f"{key}_") for key in kwargs}, starred=False)
    assert rewrite is not None, f"no rewrite for {symbol.name}"
    arguments = ", ".join(f"{key}={text}" if key else text for key, text in rewrite.arguments)
    scope = {"tf": tf, "callee": _value_of(rewrite.callee, rewrite.piece), **values}
    return eval(f"callee({arguments})".replace(tfapi.TF_ALIAS, "tf"), scope)


def _in_graph(name):
    return re.sub(r"keras\.(layers\.|(?=[A-Z]))", IN_GRAPH, name)


class Api:
    def __init__(self, prefix=""):
        self._prefix = prefix

    def __getattr__(self, name):
        symbol = tfapi.lookup(_in_graph(self._prefix + name))
        assert symbol is not None, self._prefix + name
        if symbol.is_module:
            return Api(f"{self._prefix}{name}.")
        value = _value_of(symbol.target, symbol.piece)
        return functools.partial(_call, symbol) if symbol.target and callable(value) else value

    def private(self, dotted):
        return Api(f"python.{dotted}.")

    def base_class(self, dotted):
        return getattr(support, tfapi.lookup(_in_graph(dotted)).piece)
