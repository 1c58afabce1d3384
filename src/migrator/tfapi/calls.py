"""Rewrites the arguments of a TensorFlow 1 call, as source text, so that it means the same on TensorFlow 2."""

import ast
import fnmatch
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from .symbols import Symbol
from .tables import positional as positional_names
from .tables import table, tf2_entry, tf2_keywords

TF_ALIAS = "\0tf"
"""Stands for the module's name for TensorFlow in the text that a rewrite adds."""

_HOLE = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class CallRewrite:
    """The new call: to `callee`, a dotted name, or to the support piece `piece`."""

    callee: str | None
    piece: str | None
    arguments: list[tuple[str | None, str]]
    """Each argument's keyword, or None, and its source text."""


def rewrite_call(symbol: Symbol, positional: list[str], keywords: dict[str, str], starred: bool) -> CallRewrite | None:
    """How to write this call on TensorFlow 2, or None if it can't be done. `starred`: it has * or ** arguments."""
    as_written: list[tuple[str | None, str]] = [*((None, text) for text in positional), *keywords.items()]
    rule = table("calls.toml")["calls"].get(symbol.name, {})
    given = dict(zip(symbol.params, positional, strict=False)) | keywords
    unsupported = _unsupported_parameters(symbol.name)
    if any(text not in unsupported[name] for name, text in given.items() if name in unsupported):
        return None
    if symbol.target is not None and (symbol.same_call or not starred):
        rule = rule | {"add": {}} if starred else rule  # The stars may hold what seems to be absent.
        arguments = _plain_arguments(symbol, rule, positional, keywords, given)
        if arguments is not None:
            return CallRewrite(symbol.target, None, arguments)
    return None if symbol.piece is None else CallRewrite(None, symbol.piece, as_written)


@cache
def _unsupported_parameters(function: str) -> dict[str, list[str]]:
    """With the values that each may have all the same."""
    unsupported = dict(table("calls.toml")["unsupported"])
    for pattern, parameters in table("calls.toml")["unsupported_for"].items():
        if fnmatch.fnmatchcase(function, pattern):
            unsupported |= parameters
    return unsupported


def _plain_arguments(
    symbol: Symbol, rule: dict[str, Any], positional: list[str], keywords: dict[str, str], given: dict[str, str]
) -> list[tuple[str | None, str]] | None:
    assert symbol.target is not None
    if "when" in rule and not _CONDITIONS[rule["when"]](given):
        return None
    if "template" in rule:
        kept = {name: text for name, text in given.items() if name not in rule.get("drop", ())}
        return _fill(rule["template"], kept) if len(positional) <= len(symbol.params) else None
    shared = table("calls.toml")
    accepted = tf2_keywords(symbol.target)
    order = tuple(rule.get("params") or positional_names(tf2_entry(symbol.target)))
    arguments: list[tuple[str | None, str]] = []
    present = set()
    names = [*symbol.params[: len(positional)], *[None] * (len(positional) - len(symbol.params)), *keywords]
    for index, (old, text) in enumerate(zip(names, [*positional, *keywords.values()], strict=True)):
        if old is None:
            arguments.append((None, text))
            continue
        new = rule.get("rename", {}).get(old, old)
        if accepted is not None and new not in accepted:
            new = shared["rename"].get(old, old)
        if old in rule.get("drop", ()) or (accepted is not None and new not in accepted):
            if old in rule.get("drop", ()) or old in shared["drop"] or text in ("None", *shared["idle"].get(old, ())):
                continue
            if index != 0 or not positional or not order:
                return None
            new = order[0]
        if new != old and text == "None" and symbol.params and old != symbol.params[0]:
            continue
        if old in rule.get("wrap", {}):
            text = _substitute(rule["wrap"][old], {old: text})
        if new in present:
            return None
        present.add(new)
        position = len(arguments)
        in_place = (not order or order[position : position + 1] == (new,)) and old not in rule.get("by_keyword", ())
        stays_positional = index < len(positional) and in_place and all(key is None for key, _ in arguments)
        arguments.append((None if stays_positional else new, text))
    for name, text in rule.get("add", {}).items():
        if name not in present:
            is_alone = not arguments and len(rule["add"]) == 1
            arguments.append((None if is_alone and order[:1] == (name,) else name, _substitute(text, {})))
    return arguments


def _fill(template: list[str], given: dict[str, str]) -> list[tuple[str | None, str]] | None:
    """An argument of the template is left out when its hole isn't given."""
    arguments: list[tuple[str | None, str]] = []
    unused = set(given)
    for part in template:
        holes = _HOLE.findall(part)
        keyword, text = part.split("=", 1) if re.match(r"\w+=", part) else (None, part)
        if all(hole in given for hole in holes):
            arguments.append((keyword, _substitute(text, given)))
            unused -= set(holes)
        elif keyword is None:
            return None
    return None if unused else arguments


def _substitute(template: str, given: dict[str, str]) -> str:
    def fill(hole: re.Match[str]) -> str:
        text = given[hole[1]]
        is_operand = template[: hole.start()].endswith(("- ", "* "))
        is_atom = isinstance(_parse(text), ast.Name | ast.Attribute | ast.Constant | ast.Call | ast.Subscript)
        return f"({text})" if is_operand and not is_atom else text

    return _HOLE.sub(fill, re.sub(r"\btf\.", TF_ALIAS + ".", template))


def _parse(text: str | None) -> ast.expr | None:
    try:
        return ast.parse(f"({text}\n)".replace(TF_ALIAS, "tf"), mode="eval").body if text else None
    except (SyntaxError, ValueError):
        return None


def _several_loop_variables(given: dict[str, str]) -> bool:
    node = _parse(given.get("loop_vars"))
    return isinstance(node, ast.List | ast.Tuple) and len(node.elts) > 1


def _no_branch_is_a_singleton(given: dict[str, str]) -> bool:
    """All branches have the same structure, so one lambda tells."""
    branches = [_parse(given.get(name)) for name in ("true_fn", "false_fn", "fn1", "fn2", "default")]
    cases = _parse(given.get("pred_fn_pairs"))
    branches += cases.values if isinstance(cases, ast.Dict) else []
    branches += [pair.elts[-1] for pair in getattr(cases, "elts", ()) if isinstance(pair, ast.Tuple) and pair.elts]
    bodies = [branch.body for branch in branches if isinstance(branch, ast.Lambda)]
    return bool(bodies) and not any(
        isinstance(body, ast.ListComp) or (isinstance(body, ast.List | ast.Tuple) and len(body.elts) == 1)
        for body in bodies
    )


def _fills_its_shape(given: dict[str, str]) -> bool:
    """A list that is written out may be shorter than the shape, and then its last value repeated."""
    values, shape = _parse(given.get("value")), _parse(given.get("shape"))
    if not isinstance(values, ast.List | ast.Tuple) or shape is None or given["shape"] == "None":
        return True
    if any(isinstance(leaf, ast.Starred) for leaf in _nested(values)):
        return False
    count = len(_nested(values))
    sizes = [getattr(size, "value", None) for size in getattr(shape, "elts", [None])]
    is_scalar = count == 1 and not isinstance(_nested(values)[0], ast.Name | ast.Attribute)
    return is_scalar or (all(type(size) is int for size in sizes) and count == math.prod(filter(None, sizes)))


def _nested(node: ast.expr) -> list[ast.expr]:
    return [leaf for part in node.elts for leaf in _nested(part)] if isinstance(node, ast.List | ast.Tuple) else [node]


def _one_table(given: dict[str, str]) -> bool:
    """TensorFlow 2 splits ids among several tables by division; TensorFlow 1's default was the remainder."""
    tables = _parse(given.get("params") or given.get("weights"))
    return not isinstance(tables, ast.List | ast.ListComp) or "div" in given.get("partition_strategy", "")


def _a_float32_image(given: dict[str, str]) -> bool:
    match _parse(given.get("image")):
        case ast.Call(func=ast.Attribute(attr="to_float")):
            return True
        case ast.Call(func=ast.Attribute(attr="cast" | "convert_image_dtype"), args=args, keywords=keywords):
            dtypes = [*args[1:2], *(keyword.value for keyword in keywords if keyword.arg == "dtype")]
            return any(ast.unparse(dtype).strip("'").rpartition(".")[2] == "float32" for dtype in dtypes)
    return False


def _a_computed_batch_size(given: dict[str, str]) -> bool:
    return bool(re.match(r"(\w+\.stack\()?[\[(]?\s*(\w+\.shape\(|-1\b)", given.get("output_shape", "")))


_CONDITIONS: dict[str, Callable[[dict[str, str]], bool]] = {
    "a computed batch size": _a_computed_batch_size,
    "a float32 image": _a_float32_image,
    "fills its shape": _fills_its_shape,
    "several loop variables": _several_loop_variables,
    "no branch is a singleton": _no_branch_is_a_singleton,
    "no control inputs": lambda given: "control_inputs" not in given,
    "one table": _one_table,
    "only a condition": lambda given: not given.keys() & {"x", "y"},
    "repeats are kept": lambda given: given.get("merge_repeated") == "False",
}
