"""Attributes of a variable that holds something of TensorFlow's, as in `activation.__name__` or `backend.tanh(x)`.

The variable may hold other things at other times, and each is converted where it is named. So the read stays.
"""

import ast

from migrator import tfapi
from migrator.analysis.mentions import Mention
from migrator.analysis.symbols import resolve
from migrator.analysis.syntax import binders_of, scope_of, text_of
from migrator.analysis.trace import Blocker
from migrator.analysis.values import NONE, External, Value
from migrator.project.trees import parents_in
from migrator.staging.rewrite import Rewrite


def apply(rewrite: Rewrite) -> None:
    for mention in rewrite.mentions:
        holder = mention.syntax
        while isinstance(holder, ast.Attribute) and _extends(rewrite, holder):
            holder = holder.value
        if holder is not mention.syntax and not _is_named_outright(rewrite, mention, holder):
            _leave_as_written(rewrite, mention, holder)


def _extends(rewrite: Rewrite, path: ast.Attribute) -> bool:
    """Whether this is a member of a library, and not an attribute of the program's that holds one."""
    return any(type(owner) is External for owner in rewrite.options_of(path.value))


def _is_named_outright(rewrite: Rewrite, mention: Mention, holder: ast.expr) -> bool:
    """An import or an alias of a module may go, so what is read from it has to be renamed."""
    if holder not in rewrite.trace.symbols:
        return not any(type(held) is External for held in rewrite.options_of(holder))
    if _holds_one_thing(rewrite, holder):
        return True
    tree = mention.module.tree
    binders = binders_of(tree, holder.id) if isinstance(holder, ast.Name) else []
    return isinstance(holder, ast.Name) and all(scope_of(tree, binder) is tree for binder in binders)


def _holds_one_thing(rewrite: Rewrite, holder: ast.expr) -> bool:
    return len(set(rewrite.options_of(holder)) - {NONE}) < 2


def _leave_as_written(rewrite: Rewrite, mention: Mention, holder: ast.expr) -> None:
    is_called = getattr(parents_in(mention.module.tree)[mention.syntax], "func", None) is mention.syntax
    if _holds_one_thing(rewrite, holder):
        if not is_called and not mention.resolved.is_module:
            rewrite.claimed.add(mention.syntax)
        return
    if not all(map(_is_the_same_on_both, rewrite.options_of(mention.syntax))):
        message = f"`{text_of(holder)}` is one of several things, and what is read from it would differ for each"
        raise Blocker("MG202", mention.module, mention.syntax, message, "Write this out for each of them.")
    rewrite.claimed.add(mention.syntax)


def _is_the_same_on_both(member: Value) -> bool:
    found = resolve(member.name) if type(member) is External else None
    if found is None or found.symbol is None or found.rest:
        return True
    return found.symbol.same_call and not found.symbol.piece and tfapi.exists_in_tf2(found.spelling)
