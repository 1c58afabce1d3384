"""Models a graph's collections: what is added to them, and what a read of one gives."""

import ast
import re

from migrator.analysis.kept_containers import note_kept
from migrator.analysis.machine import Arguments, Machine, Model
from migrator.analysis.meta_graphs import source_of
from migrator.analysis.syntax import argument
from migrator.analysis.trace import Mark
from migrator.analysis.values import (
    ANY_KEY,
    NONE,
    Cell,
    Const,
    Container,
    External,
    Kind,
    Node,
    Table,
    Value,
    ancestors,
    are_opposite,
    is_opaque,
    literal_text,
    nodes_in,
    options,
    walk,
)

VARIABLE_COLLECTIONS = ("variables", "global_step", "weights", "biases")


def variable_list(machine: Machine, syntax: ast.AST) -> Value:
    machine.trace.store_users.append(syntax)
    machine.note(Mark.USES_NAMES, syntax)
    return machine.sequence([machine.node(Kind.VARIABLE, syntax, name="listed")], syntax, exact=False)


def write_collection(machine: Machine, key: str, value: Node, syntax: ast.AST) -> None:
    cell = machine.cell(machine.graph, key)
    machine.graph.cells.setdefault(key, []).append(cell)
    machine.store(cell, value, syntax)


def _outermost_scope(node: Node) -> Node | None:
    scope = node.scope
    while scope and scope.scope:
        scope = scope.scope
    return scope


def _top_scope(node: Node) -> str:
    return scope.given_name if (scope := _outermost_scope(node)) else ""


def _may_be_under(node: Node, prefix: str) -> bool:
    top = _top_scope(node)
    return not (top and re.fullmatch(r"[\w/]+", prefix)) or top.startswith(prefix) or prefix.startswith(top)


def read_collection(machine: Machine, key: str, syntax: ast.AST, prefix: str = "", since: int = 0) -> list[Node]:
    assert isinstance(syntax, ast.expr)
    cells = [cell for cell in machine.graph.cells.get(key, []) if cell.born >= since]
    cells = [cell for cell in cells if all(_may_be_under(node, prefix) for node in nodes_in(cell.value))]
    if machine.of_other_processes:
        cells = [cell for cell in cells if cell not in machine.of_other_processes]
    if machine.sides:
        cells = [cell for cell in cells if not any(are_opposite(n.sides, machine.sides) for n in nodes_in(cell.value))]
    if machine.speculating:
        cells = _seen_by_unused_code(machine, cells)
    members = [node for cell in cells for node in nodes_in(machine.load(cell, syntax))]
    machine.trace.collected.setdefault(syntax, set()).update(members)
    return members


def _seen_by_unused_code(machine: Machine, cells: list[Cell]) -> list[Cell]:
    """What one unused function adds is not there for another.

    One that makes its own inputs and members is another way to run the script: `train()`, where it now calls `test()`.
    """
    root = machine.at.ancestry()[-1]
    stands_alone = (
        root.speculative
        and any(cell.born >= root.start for cell in cells)
        and any(node for node in machine.trace.of_kind(Kind.PLACEHOLDER) if node.time >= root.start)
    )
    return [
        cell
        for cell in cells
        if cell.born >= root.start
        or not (cell.stores[0].at.speculative or (stands_alone and cell.stores[0].frame.function))
    ]


def _collection_key(key: Value | None) -> str:
    match key:
        case Const(str(text)):
            return text
        case External(name):
            return name.rpartition(".")[2].lower()
    return "*"


def note_layer_collections(machine: Machine, arguments: Arguments) -> None:
    """A collection that any layer or argument scope is told to fill is taken to be filled by all later layers."""
    if any(option is not NONE for option in options(arguments.keywords.get("activity_regularizer", NONE))):
        machine.layer_collections["regularization_losses"] = False
    given = list(arguments.keywords.items())
    tables = (each for each in options(arguments.keywords.get("normalizer_params", NONE)) if isinstance(each, Table))
    given += [(literal_text(key), cell.value) for table in tables for key, cell in table.entries.items()]
    for keyword, value in given:
        for key in _keys_in(value) if keyword in ("updates_collections", "outputs_collections") else ():
            if key not in ("*", "update_ops"):
                machine.layer_collections[key] = keyword == "updates_collections"


def _keys_in(names: Value) -> list[str]:
    return [_collection_key(name) for name in walk(names) if not isinstance(name, Container)]


def _add_to_collections(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return _add(machine, _keys_in(arguments.get(0, "names") or NONE), arguments, syntax, "add_to_collections")


def _add_to_collection(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return _add(machine, [_collection_key(arguments.get(0, "name"))], arguments, syntax, "add_to_collection")


def _add(machine: Machine, keys: list[str], arguments: Arguments, syntax: ast.AST, function: str) -> Value:
    machine.trace.store_users.append(syntax)
    added = nodes_in(arguments.get(1, "value") or NONE)
    if "trainable_variables" in keys and _has_gradients_since(machine, added):
        message = "a variable becomes trainable after gradients were built without it"
        machine.block("MG205", syntax, message, "Give each optimizer a `var_list`, and leave the collection alone.")
    if any(node.kind is not Kind.VARIABLE for node in added):
        entry = machine.node(Kind.TENSOR, syntax, added, name=function)
        entry.root = True
        note_kept(machine, arguments.get(1, "value") or NONE, syntax)
        for key in keys:
            write_collection(machine, key, entry, syntax)
    elif not machine.speculating:
        machine.note(Mark.CREATES_STATE, syntax)  # The member lasts, so a build has to add it.
        machine.trace.last_lasting_member = machine.time
    return NONE


def _has_gradients_since(machine: Machine, variables: list[Node]) -> bool:
    since = min((variable.time for variable in variables if variable.name != "listed"), default=0)
    notes = machine.trace.notes_in(since, machine.time)
    return any(note.mark is Mark.GRADIENT and not note.at.speculative for note in notes)


def keys_of_summary(collections: Value | None) -> list[str]:
    given = options(collections or NONE)
    return ["summaries"] * (NONE in given) + [key for each in given if each is not NONE for key in _keys_in(each)]


def merged_summaries(machine: Machine, arguments: Arguments, syntax: ast.AST) -> list[Node]:
    key = _collection_key(arguments.get(0, "key") or Const("summaries"))
    return _members(machine, key, arguments.get(1, "scope") or NONE, syntax)[1]


def _is_own_scope(machine: Machine, name: Value) -> bool:
    """Whether the running function has opened a variable scope of this very name."""
    opened = (node for node in machine.trace.of_kind(Kind.SCOPE) if node.at.frame is machine.frame)
    given = (argument(node.syntax, 0, "name_or_scope") for node in opened if isinstance(node.syntax, ast.Call))
    return any(syntax and machine.value_of(syntax) is name for syntax in given)


def _members(machine: Machine, key: str, scope: Value, syntax: ast.AST) -> tuple[list[str], list[Node]]:
    """The keys that a read may mean, and what it may give. A step computes all of that, and then picks."""
    keys = [name for name in machine.graph.cells if key in (name, "*") or name == "*"]
    # A name scope gets a name that nothing older has.
    since = scope.time if type(scope) is Node and _is_new_name_scope(scope) else 0
    # Each model that a loop makes, and that asks for a scope by the name that it was given, means its own.
    model = machine.frame.receiver
    if machine.repeating and is_opaque(scope) and model and model.born and _is_own_scope(machine, scope):
        since = model.born.start
    if scope is not NONE and not machine.speculating:
        _require_named_as_added(machine, keys, literal_text(scope), syntax)
    by_key = {name: read_collection(machine, name, syntax, literal_text(scope), since) for name in keys}
    held = [node for nodes in by_key.values() for node in nodes]
    named = by_key.get(key, []) if key != "*" else []
    certain = [node for node in named if scope is NONE or _is_under(node, scope)]
    if len(held) > len(certain) and not key.endswith(VARIABLE_COLLECTIONS) and not machine.speculating:
        needed = _inputs_read_by(certain)
        readers = held if _inputs_read_by(held) - needed else []
        read = {each for node in readers if (each := _inputs_read_by([node]) - needed)}
        if len(read) > (not needed):
            message = "the members of this collection read different inputs, and which of them are meant can't be told"
            machine.block("MG205", syntax, message, "Keep them in a list, or give the key and the scope as literals.")
    if key == "*" and len(keys) > 1:
        machine.may_skip(machine.sequence([given for entry in held for given in entry.inputs], syntax))
    return keys, held


def _require_named_as_added(machine: Machine, keys: list[str], prefix: str, syntax: ast.AST) -> None:
    """A member is picked by its own name. The support code knows only the scope in which it was added."""
    entries = (entry for key in keys for cell in machine.graph.cells[key] for entry in nodes_in(cell.value))
    for entry in (entry for entry in entries if entry.name.startswith("add_to_collection") and entry.inputs):
        member = entry.inputs[0]
        own, added = (node.scope.label if node.scope else "" for node in (member, entry))
        if re.fullmatch(r"[\w/]+", prefix) and (own or not member.scope) and (added or not entry.scope):
            is_alike = f"{own}/{member.given_name}".lstrip("/").startswith(prefix) == f"{added}/".startswith(prefix)
        else:
            is_alike = member.kind is not Kind.TENSOR or _outermost_scope(member) is _outermost_scope(entry)
        if not is_alike:
            message = "a member of this collection was added outside the scope that its name starts with"
            machine.block("MG205", syntax, message, "Add it inside that scope, or keep a list for each scope.")


def _is_new_name_scope(scope: Node) -> bool:
    return scope.name == "name_scope" and not scope.given_name.endswith("/") and not scope.inputs


def _is_under(node: Node, scope: Value) -> bool:
    if prefix := literal_text(scope):
        return _top_scope(node).startswith(prefix.rstrip("/"))
    return node.scope is not None and (node.scope is scope or _is_under(node.scope, scope))


def _inputs_read_by(members: list[Node]) -> frozenset[object]:
    """Their iterators and queues. Those that a loop makes count as one."""
    reads = (node for node in ancestors(members) if node.pulls)
    made = ((read.inputs[0] if read.inputs else read).at for read in reads)
    return frozenset(tuple(above.statement for above in at.ancestry()) for at in made)


def _get_collection(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    key = _collection_key(arguments.get(0, "key"))
    keys, held = _members(machine, key, arguments.get(1, "scope") or NONE, syntax)
    if not keys and any(key in graph.cells for graph in nodes_in(source_of(machine.graph))):
        message = "tensors are looked up in a collection of an imported graph"
        return machine.block("MG203", syntax, message, "Build the model again, and keep its tensors in variables.")
    has_only_variables = key.endswith(VARIABLE_COLLECTIONS) and key not in machine.graph.cells
    if has_only_variables or not (keys or key in ("update_ops", "regularization_losses", "summaries")):
        return variable_list(machine, syntax)
    machine.trace.store_users.append(syntax)
    made = machine.node(Kind.TENSOR, syntax, held, name="get_collection")
    made.root, made.effect = True, key == "update_ops" or any(given.effect for entry in held for given in entry.inputs)
    made.effect |= machine.layer_collections.get(key, False)
    if made.effect or _act_unalike(held):
        made.details["acts_together"] = Const(True)
    made.details["key"], made.details["scope"] = Const(key), arguments.get(1, "scope") or NONE
    return machine.sequence([made], syntax, exact=False)


def _act_unalike(members: list[Node]) -> bool:
    def acting(nodes: list[Node]) -> set[Node]:
        return {node for node in ancestors(nodes) if node.pulls or node.effect}

    of_all = acting(members) if len(members) > 1 else set()
    return bool(of_all) and any(acting([member]) != of_all for member in members)


def members_named(machine: Machine, key: Value | None, syntax: ast.AST) -> Value:
    return _get_collection(machine, Arguments([key or NONE]), syntax)


def knows_its_name(member: Node) -> bool:
    """Whether the support code keeps the name that TensorFlow 1 gave to this member of a collection."""
    is_automatic = all(not entry.name.startswith("add_to_collection") for entry in member.inputs)
    return is_automatic and literal_text(member.details.get("key")) in ("regularization_losses", "summaries")


def _end_points(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    """slim's networks collect their layers' outputs and read them back in one function."""
    function = machine.frame.body
    called = {frame.syntax for frame in machine.trace.frames if frame.start >= function.start and frame.function}
    if not function.function or not any("outputs_collections" in ast.unparse(each) for each in called):
        message = "the layers that fill this collection can't be followed"
        return machine.block("MG201", syntax, message, "Keep their outputs in a dict.")
    layers = [node for node in machine.trace.nodes if node.time > function.start and node.name.startswith("contrib.")]
    made = machine.node(Kind.TENSOR, syntax, [node for node in layers if node.kind is Kind.TENSOR], name="end_point")
    return machine.table([(ANY_KEY, made)], syntax)


MODELS: dict[str, Model] = {
    "add_to_collection": _add_to_collection,
    "add_to_collections": _add_to_collections,
    "get_collection get_collection_ref": _get_collection,
    "contrib.slim.utils.convert_collection_to_dict": _end_points,
}
