"""Remembers what a branch has found out about an option, such as `args.model == "deep"`.

An object that was made under one setting can't be met in code that runs only under another.
"""

import ast
from dataclasses import dataclass

from migrator.analysis.syntax import dotted_name
from migrator.analysis.values import Cell, Const


@dataclass(frozen=True)
class Assumption:
    """The option is one of the texts or, unless `holds`, none of them. It is known by its cell's identity."""

    option: int
    texts: frozenset[str]
    holds: bool
    stores: int  # How often the option had been set when it was tested.

    def negated(self) -> "Assumption":
        return Assumption(self.option, self.texts, not self.holds, self.stores)

    def contradicts(self, other: "Assumption") -> bool:
        if self.option != other.option or not (self.holds or other.holds):
            return False
        if self.holds and other.holds:
            return self.texts.isdisjoint(other.texts)
        among, outside = (self, other) if self.holds else (other, self)
        return among.texts <= outside.texts


def assumed_text(assumptions: tuple[Assumption, ...], option: Cell) -> Const | None:
    """The one text that an option can be here, if a branch has found that out and nothing has set it since."""
    for each in assumptions:
        if each.option == id(option) and each.holds and len(each.texts) == 1 and each.stores == len(option.stores):
            return Const(min(each.texts))
    return None


def tested_option(test: ast.expr) -> tuple[ast.expr, frozenset[str], bool] | None:
    """The path that a test compares with literal texts, those texts, and whether it asks for one of them."""
    match test:
        case ast.Compare(path, [ast.Eq() | ast.NotEq() as sign], [ast.Constant() as literal]):
            literals: list[ast.expr] = [literal]
            holds = isinstance(sign, ast.Eq)
        case ast.Compare(path, [ast.In() | ast.NotIn() as sign], [ast.Tuple(literals) | ast.List(literals)]):
            holds = isinstance(sign, ast.In)
        case _:
            return None
    texts = [each.value for each in literals if isinstance(each, ast.Constant) and isinstance(each.value, str)]
    return (path, frozenset(texts), holds) if dotted_name(path) and len(texts) == len(literals) else None
