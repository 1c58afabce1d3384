"""Looks up a TensorFlow 1 name."""

import fnmatch
import functools
import re
from dataclasses import dataclass, replace

from .tables import exists_in_tf2, positional, table, tf1_rows, tf2_entry


@dataclass(frozen=True)
class Symbol:
    """Something in TensorFlow 1's API."""

    name: str
    """The one name that all its spellings share."""
    is_module: bool = False
    params: tuple[str, ...] = ()
    """The parameters that it takes by position."""
    target: str | None = None
    """What it is called on TensorFlow 2, starting with 'tf.' or 'absl.'."""
    piece: str | None = None
    """The support piece that stands for it, with the same signature. Where there is a target too, a call goes
    where `rewrite_call` says, and any other use takes the piece."""
    traits: frozenset[str] = frozenset()
    """What a call does; traits.toml explains each. None at all means a pure op."""
    same_call: bool = False
    """Whether `target` means the same given the same arguments, leaving aside `name` and deprecated keywords."""


@functools.cache
def lookup(name: str) -> Symbol | None:
    """The symbol for a dotted name without 'tf.', or None if TensorFlow 1.15 had no such name."""
    if name in ("compat.v1", "compat.v2"):
        return Symbol(name, is_module=True, target="tf")
    if name.startswith("compat.v2."):
        return _native(name.removeprefix("compat.v2."))
    name = name.removeprefix("compat.v1.")
    for old, new in table("renames.toml")["modules"].items():
        if name == old or name.startswith(old + "."):
            return lookup(new + name.removeprefix(old))
    return _moved(name)


def _moved(name: str) -> Symbol | None:
    if name.startswith("keras.") and name in table("pieces.toml"):
        return Symbol(name, piece=table("pieces.toml")[name])
    if name.startswith("keras_in_graph."):
        return _keras_in_graph(name.removeprefix("keras_in_graph."))
    if name.split(".")[0] in ("keras", "raw_ops"):
        return _native(name)
    if name == "app.flags" or name.startswith("app.flags."):
        target = "absl" + name.removeprefix("app")
        return Symbol(name, name == "app.flags", (), target, None, _traits(name), same_call=True)
    if name in _modules():
        target = table("renames.toml")["names"].get(name, f"tf.{name}" if tf2_entry(name) else None)
        return Symbol(name, is_module=True, target=target)
    if name in tf1_rows():
        return _from_row(name, tf1_rows()[name])
    if name in table("renames.toml")["private"]:
        return _from_row(name, f"{name}|{table('renames.toml')['private'][name]}|")
    return _attribute(name)


def _keras_in_graph(layer: str) -> Symbol | None:
    known = table("keras_2.toml")
    layer = known["layer_aliases"].get(layer, layer)
    name, params = f"keras_in_graph.{layer}", positional(known["layer_parameters"].get(layer))
    piece = table("pieces.toml").get(name)
    return Symbol(name, params=params, piece=piece, traits=_traits(name)) if piece else None


def _native(name: str) -> Symbol | None:
    if not exists_in_tf2(name):
        return None
    is_module = tf2_entry(name) == "."
    params = tuple(table("calls.toml")["calls"].get(name, {}).get("params", ()))
    return Symbol(name, is_module, params, f"tf.{name}", traits=_traits(name), same_call=not is_module)


def _attribute(name: str) -> Symbol | None:
    """An attribute of a class or a constant that TensorFlow 2 still has, such as float32.max."""
    parent, _, attribute = name.rpartition(".")
    owner = lookup(parent) if parent else None
    if owner is None or owner.is_module or owner.target is None or owner.piece is not None:
        return None
    target = f"{owner.target}.{attribute}"
    if target.startswith("tf.") and not exists_in_tf2(target):
        return None
    return replace(owner, name=f"{owner.name}.{attribute}", params=(), target=target, same_call=True)


@functools.cache
def _modules() -> frozenset[str]:
    renames = table("renames.toml")
    owners = [*renames["private_modules"], *(name.rpartition(".")[0] for name in renames["private"])]
    parents = [owner.rsplit(".", depth)[0] for owner in owners for depth in range(owner.count(".") + 1)]
    return frozenset([*table("tf1.json")["modules"], *parents])


@functools.cache
def _kept_by_hand() -> frozenset[str]:
    renames = table("renames.toml")
    listed = [*renames["canonical"], *renames["compatible"], *renames["names"]]
    return frozenset([*listed, *table("pieces.toml"), *table("calls.toml")["calls"]])


def _from_row(spelling: str, row: str) -> Symbol:
    names, parameters, identical = row.split("|")
    aliases, renames = names.split(), table("renames.toml")
    name = next((alias for alias in aliases if alias in _kept_by_hand()), aliases[0])
    piece = table("pieces.toml").get(name)
    call = table("calls.toml")["calls"].get(name)
    target = renames["names"].get(name)
    if target is None and (piece is None or call is not None) and name not in renames["canonical"]:
        survivors = identical.split()
        if not survivors and (call is not None or name in renames["compatible"] or name.startswith("data.")):
            survivors = [alias for alias in aliases if tf2_entry(alias) is not None]
        if survivors:
            target = "tf." + (spelling if spelling in survivors else survivors[0])
    params = positional(parameters)
    same_call = target is not None and (call or {}).get("same_call", call is None and _same_order(params, target))
    traits = _traits(name) or (frozenset({"python"}) if parameters == "?" and name[-1].isupper() else frozenset())
    return Symbol(name, False, params, target, piece, traits, same_call)


def _same_order(params: tuple[str, ...], target: str) -> bool:
    new = positional(tf2_entry(target))
    old = params[: params.index("name")] if "name" in params else params
    return not new or old[1:] == new[1 : len(old)]


@functools.cache
def _trait_names() -> dict[str, frozenset[str]]:
    return {trait: frozenset(listing.split()) for trait, listing in table("traits.toml").items()}


@functools.cache
def _trait_patterns() -> list[tuple[str, str, str]]:
    """Each with its longest plain part. Most names lack that, and compiling all the patterns would slow the start."""
    starred = ((trait, name) for trait, names in _trait_names().items() for name in names if "*" in name)
    return [(trait, pattern, max(re.split(r"\*|\[.*\]", pattern), key=len)) for trait, pattern in starred]


def _traits(name: str) -> frozenset[str]:
    listed = [trait for trait, names in _trait_names().items() if name in names]
    matched = [trait for trait, each, part in _trait_patterns() if part in name and fnmatch.fnmatchcase(name, each)]
    return frozenset(listed + matched)
