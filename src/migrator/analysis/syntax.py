"""Small questions about syntax trees."""

import ast
from collections.abc import Iterable

from migrator.project.trees import imports_in, nodes_of, nodes_under, nodes_up_to, parents_in, remembered

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
TENSORFLOW_MODULES = ("tensorflow", "tensorflow.compat.v1")
EXITS = ("exit", "quit", "sys.exit", "os._exit")
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# These need no brackets before a `.` or a call.
ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)
SCOPES = (*FUNCTIONS, ast.Lambda, ast.ClassDef, *COMPREHENSIONS)
SCOPE_TYPES = frozenset(SCOPES)
COMPOUND_TYPES = frozenset(
    {ast.If, ast.For, ast.AsyncFor, ast.While, ast.With, ast.AsyncWith, ast.Try, ast.TryStar, ast.Match}
)
BINDER_TYPES = frozenset({*FUNCTIONS, ast.ClassDef, ast.arg, ast.alias, ast.ExceptHandler, ast.MatchAs, ast.MatchStar})
CHANGER_TYPES = frozenset({ast.Global, ast.Nonlocal, ast.Attribute, ast.Subscript, ast.Call})
BLOCK_HOLDERS = COMPOUND_TYPES | {*FUNCTIONS, ast.ClassDef, ast.Module, ast.ExceptHandler, ast.match_case}


def words(listing: str) -> frozenset[str]:
    return frozenset(listing.split())


MUTATING_METHODS = words(
    "append appendleft extend insert pop popleft popitem remove discard sort reverse rotate fill resize update "
    "subtract setdefault clear add"
)


def parameters(arguments: ast.arguments) -> list[ast.arg]:
    starred = [argument for argument in (arguments.vararg, arguments.kwarg) if argument]
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *starred]


def has_room_for(signature: ast.arguments, positional: int, keywords: Iterable[str | None]) -> bool:
    """Whether a function has a parameter for each of a call's arguments."""
    named = {each.arg for each in signature.args + signature.kwonlyargs}
    takes_positional = signature.vararg or positional <= len(signature.posonlyargs + signature.args)
    return bool(takes_positional and (signature.kwarg or named.issuperset(keywords)))


def own_nodes(roots: Iterable[ast.AST]) -> list[ast.AST]:
    """The nodes under `roots`, without the insides of nested scopes."""
    return nodes_up_to(roots, SCOPE_TYPES)


def own_statements(block: Iterable[ast.stmt]) -> list[ast.stmt]:
    """The statements of a block at any depth, without the insides of nested scopes."""
    found = list(block)
    for statement in found:
        if type(statement) in COMPOUND_TYPES:
            for inner in blocks_of(statement):
                found += inner
    return found


def text_of(node: ast.AST) -> str:
    """`ast.unparse`, which is slow to start, unless the node is a dotted name."""
    return dotted_name(node) or ast.unparse(node)


@remembered
def names_in(tree: ast.AST) -> frozenset[str]:
    """The variable names that code reads or binds."""
    nodes = nodes_of(tree, ast.Name, *BINDER_TYPES) if type(tree) is ast.Module else nodes_under(tree)
    binders = [node for node in nodes if type(node) in BINDER_TYPES]
    return frozenset([node.id for node in nodes if type(node) is ast.Name]).union(*map(names_bound_by, binders))


def binders_of(tree: ast.Module, name: str) -> list[ast.AST]:
    """The nodes that bind a name, in any scope of a module."""
    nodes = nodes_of(tree, ast.Name, *BINDER_TYPES) if name in names_in(tree) else []
    return [node for node in nodes if name in names_bound_by(node)]


def assigned_value(tree: ast.Module, code: ast.expr) -> ast.expr:
    """What a name stands for, if one plain assignment sets it in its scope or else in the module. Otherwise `code`."""
    binders = binders_of(tree, code.id) if isinstance(code, ast.Name) else []
    own = [binder for binder in binders if scope_of(tree, binder) is scope_of(tree, code)]
    match [parents_in(tree)[binder] for binder in own or binders]:
        case [ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value)]:
            return value
    return code


def names_bound_by(node: ast.AST) -> list[str]:
    if type(node) is ast.Name:
        return [] if type(node.ctx) is ast.Load else [node.id]
    if type(node) not in BINDER_TYPES:
        return []
    if type(node) is ast.arg:
        return [node.arg]
    match node:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.alias():
            return [node.asname or node.name.partition(".")[0]]
        case ast.ExceptHandler(name=str(bound)) | ast.MatchAs(name=str(bound)) | ast.MatchStar(name=str(bound)):
            return [bound]
    return []


@remembered
def declared_names(scope: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> tuple[frozenset[str], frozenset[str]]:
    """A function's local names, and the names that it declares global."""
    bound = {argument.arg for argument in parameters(scope.args)}
    outer: set[str] = set()
    global_names: set[str] = set()
    for node in own_nodes(scope.body if isinstance(scope.body, list) else [scope.body]):
        if type(node) is ast.Name:
            if type(node.ctx) is not ast.Load:
                bound.add(node.id)
        elif type(node) in BINDER_TYPES:
            bound.update(names_bound_by(node))
        elif type(node) is ast.Global:
            global_names.update(node.names)
        elif type(node) is ast.Nonlocal:
            outer.update(node.names)
    return frozenset(bound - outer - global_names), frozenset(global_names)


@remembered
def changed_from_outside(function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> frozenset[str]:
    """The parameters and outer names whose values a function's own text changes."""
    local, changed = declared_names(function)[0], set[str]()
    for node in [node for node in nodes_under(function) if type(node) in CHANGER_TYPES]:
        match node:
            case ast.Global(names) | ast.Nonlocal(names):
                changed.update(names)
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                changed.add(_root_name(node))
            case ast.Call(ast.Attribute(owner, method)) if method in MUTATING_METHODS:
                changed.add(_root_name(owner))
            case ast.Call(ast.Attribute(attr="shuffle"), [shuffled]):
                changed.add(_root_name(shuffled))
            case ast.Call(ast.Name("setattr" | "globals" as name), given):
                changed.add(_root_name(given[0]) if given else name)
    return frozenset(changed - (local - {parameter.arg for parameter in parameters(function.args)}) - {"", "np"})


def _root_name(path: ast.expr) -> str:
    while isinstance(path, ast.Attribute | ast.Subscript):
        path = path.value
    return path.id if isinstance(path, ast.Name) else ""


@remembered
def imported_names(tree: ast.Module) -> dict[str, str]:
    """For each name that an absolute import binds, the dotted name of what it stands for."""
    names = {}
    for statement in imports_in(tree):
        for alias in statement.names:
            top = alias.name.partition(".")[0]
            if isinstance(statement, ast.Import):
                names[alias.asname or top] = alias.name if alias.asname else top
            elif not statement.level:
                names[alias.asname or alias.name] = f"{statement.module}.{alias.name}"
    return names


def imported_path(tree: ast.Module, path: ast.AST) -> str:
    """The dotted name of what a path stands for, if it starts with an imported name."""
    root, dot, rest = (dotted_name(path) or "").partition(".")
    imported = imported_names(tree).get(root)
    return imported + dot + rest if imported else ""


def tensorflow_name(tree: ast.Module) -> str | None:
    """What a module calls TensorFlow 1."""
    names = imported_names(tree).items()
    return next((name for name, path in names if path in TENSORFLOW_MODULES), None)


def is_from_tensorflow(tree: ast.Module, name: str) -> bool:
    return imported_names(tree).get(name, "").startswith("tensorflow")


def dotted_name(expression: ast.AST) -> str | None:
    """`a.b.c` as text, or None for any other expression."""
    if type(expression) is ast.Name:
        return expression.id
    if type(expression) is ast.Attribute and (prefix := dotted_name(expression.value)):
        return f"{prefix}.{expression.attr}"
    return None


def path_root(expression: ast.AST) -> ast.Name | None:
    """The name that a chain of attributes and constant subscripts starts from."""
    while type(expression) is ast.Attribute:
        expression = expression.value
    if type(expression) is ast.Name:
        return expression
    match expression:
        case ast.Subscript(value=base, slice=ast.Constant() | ast.UnaryOp(operand=ast.Constant())):
            return path_root(base)
    return None


def last_word(expression: ast.AST) -> str:
    """The part of an expression that says best what it is, as an identifier."""
    if type(expression) is ast.Name:
        return expression.id
    if type(expression) is ast.Attribute:
        return expression.attr
    match expression:
        case ast.Call(func=inner):
            return last_word(inner)
        case ast.arg(arg=word):
            return word
        case ast.Subscript(slice=ast.Constant(value=str(key))) if key.isidentifier():
            return key
        case ast.Subscript(value=inner) | ast.Starred(value=inner):
            return last_word(inner)
    return "value"


def argument(call: ast.Call, position: int, name: str) -> ast.expr | None:
    if 0 <= position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


@remembered
def has_starred(call: ast.Call) -> bool:
    return ast.Starred in map(type, call.args) or None in [keyword.arg for keyword in call.keywords]


@remembered
def has_call(node: ast.AST) -> bool:
    return not {ast.Call, ast.Await, ast.Yield, ast.NamedExpr}.isdisjoint(map(type, nodes_under(node)))


def blocks_of(statement: ast.AST) -> list[list[ast.stmt]]:
    """The statement lists directly under a module or compound statement."""
    return _blocks(statement) if type(statement) in BLOCK_HOLDERS else []


@remembered
def _blocks(statement: ast.AST) -> list[list[ast.stmt]]:
    blocks = [getattr(statement, "body", [])]
    blocks += [clause.body for field in ("handlers", "cases") for clause in getattr(statement, field, ())]
    blocks += [getattr(statement, field, []) for field in ("orelse", "finalbody")]
    return [block for block in blocks if block and isinstance(block, list)]


def clauses_of(statement: ast.If) -> tuple[list[ast.expr], list[list[ast.stmt]]]:
    """The tests of an `if` and its `elif`s, and their blocks followed by that of the `else`."""
    match statement.orelse:
        case [ast.If() as rest] if rest.col_offset == statement.col_offset:
            tests, blocks = clauses_of(rest)
            return [statement.test, *tests], [statement.body, *blocks]
    return [statement.test], [statement.body, statement.orelse]


def independent_pairs(statement: ast.stmt) -> list[tuple[ast.expr, ast.expr]]:
    """The targets and values of `a, b = f(), g()`, if each pair would mean the same as a statement of its own."""
    match statement:
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            read = {dotted_name(node) for node in nodes_under(statement.value)} - {None}
            is_plain = all(isinstance(value, (*ATOMS, ast.List, ast.Dict)) for value in values) and all(
                map(dotted_name, targets)
            )
            if is_plain and len(targets) == len(values) and read.isdisjoint(map(dotted_name, targets)):
                return list(zip(targets, values, strict=True))
    return []


@remembered
def is_main_guard(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(test=ast.Compare(left=left, ops=[ast.Eq() | ast.Is()], comparators=[right])):
            return {dotted_name(side) or getattr(side, "value", None) for side in (left, right)} == {
                "__name__",
                "__main__",
            }
    return False


@remembered
def leaves_early(statement: ast.stmt) -> bool:
    """Whether control can leave the statement by `return`, `yield`, or a jump to a loop around it."""
    if not {ast.Return, ast.Yield, ast.YieldFrom}.isdisjoint(map(type, own_nodes([statement]))):
        return True
    return jumps(statement)


@remembered
def jumps(statement: ast.stmt) -> bool:
    """Whether the statement holds a `break` or `continue` of a loop around it."""
    if isinstance(statement, ast.Break | ast.Continue):
        return True
    if isinstance(statement, (*SCOPES, ast.For, ast.While)):
        return False
    return any(jumps(inner) for block in blocks_of(statement) for inner in block)


def always_leaves(block: list[ast.stmt]) -> bool:
    """Whether a block ends in `return` or `raise` on every path."""
    match block[-1:]:
        case [ast.If(body=body, orelse=orelse)]:
            return always_leaves(body) and always_leaves(orelse)
        case [ast.With(body=body)]:
            return always_leaves(body)
    return any(isinstance(last, ast.Return) or raises(last) for last in block[-1:])


def raises(statement: ast.stmt) -> bool:
    """Whether this is a `raise`, or a call that ends the program."""
    match statement:
        case ast.Expr(ast.Call(callee)):
            return dotted_name(callee) in EXITS
    return type(statement) is ast.Raise


def certainly_assigned(statements: Iterable[ast.stmt]) -> set[str]:
    """The targets, as text, that are assigned on every path through the statements."""
    assigned: set[str] = set()
    for statement in statements:
        match statement:
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign():
                assigned |= _targets_in(statement)
            case ast.If(body=body, orelse=orelse):
                paths = [block for block in (body, orelse) if not (block and raises(block[-1]))]
                assigned |= set.intersection(*map(certainly_assigned, paths)) if paths else set()
            case ast.With(body=body, items=items):
                assigned |= certainly_assigned(body) | {ast.unparse(i.optional_vars) for i in items if i.optional_vars}
    return assigned


@remembered
def _targets_in(statement: ast.stmt) -> set[str]:
    return {text_of(node) for node in own_nodes([statement]) if type(getattr(node, "ctx", None)) is ast.Store}


def statement_of(tree: ast.Module, node: ast.AST) -> ast.stmt:
    parents = parents_in(tree)
    while not isinstance(node, ast.stmt):
        node = parents[node]
    return node


def top_statement(tree: ast.Module, node: ast.AST) -> ast.stmt:
    return next(statement for statement in tree.body if (statement.end_lineno or 0) >= vars(node)["lineno"])


def scope_of(tree: ast.Module, node: ast.AST) -> ast.AST:
    """The function around a node, or else the module."""
    parents = parents_in(tree)
    while not isinstance(node, (*FUNCTIONS, ast.Module)):
        node = parents[node]
    return node


def list_appended_to(statement: ast.stmt) -> str | None:
    """`a.b` for `a.b.append(x)`."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(members, "append"), [_], [])):
            return dotted_name(members)
    return None


def block_of(tree: ast.Module, statement: ast.stmt) -> list[ast.stmt]:
    return next((block for block in blocks_of(parents_in(tree)[statement]) if statement in block), [statement])


def statements_above(tree: ast.Module, statement: ast.stmt) -> list[ast.stmt]:
    """The statements before this one in its block, nearest first."""
    block = block_of(tree, statement)
    return block[: block.index(statement)][::-1]
