"""Models Python's built-in functions and the libraries other than TensorFlow."""

import ast
import re
from collections.abc import Callable
from functools import cache

from migrator.analysis import importing, sessions
from migrator.analysis.attribute_dicts import LIBRARY_CLASSES, new_attribute_dict
from migrator.analysis.axes import ELEMENTWISE, axes_from_numpy, axes_of
from migrator.analysis.changes import disarrange, mutate, store_anywhere, view_of
from migrator.analysis.collections import (
    element_of,
    items_of,
    keys_for,
    known,
    pairs_of,
    unlisted_tensors,
)
from migrator.analysis.copies import copy_of
from migrator.analysis.machine import Arguments, Machine, Model
from migrator.analysis.name_patterns import formatted
from migrator.analysis.syntax import (
    MUTATING_METHODS,
    changed_from_outside,
    dotted_name,
    has_call,
    last_word,
    words,
)
from migrator.analysis.trace import Mark
from migrator.analysis.truth import count_of_extras, is_a
from migrator.analysis.unset_attributes import is_never_set
from migrator.analysis.values import (
    ANY_KEY,
    NONE,
    TENSOR_KINDS,
    Class,
    Const,
    Container,
    External,
    Function,
    Items,
    Kind,
    Method,
    Object,
    Partial,
    Property,
    RecordType,
    Role,
    Sequence,
    Super,
    Table,
    Value,
    has_role,
    is_array,
    is_opaque,
    join,
    literal_text,
    nodes_in,
    options,
)

PURE = re.compile(
    r"builtins\.(?!print|open|input|next|exit|quit|id$)|math\.|itertools\.|operator\.|collections\.|re\.|copy\.|six\."
    r"|os\.path\.(?!exists|is|get)|functools\.|string\.|numpy\.(?!random|load|save|genfromtxt|fromfile)|scipy\.(linalg|sparse|special)\.(?!rand)"
)
PURE_METHODS = words(
    "format split rsplit join get keys values items startswith endswith lower upper strip lstrip rstrip replace find "
    "index count encode decode copy reshape astype transpose flatten ravel squeeze tolist sum mean std min max dot "
    "as_list get_shape num_elements with_rank is_compatible_with is_fully_defined todense toarray tocoo __contains__"
)
# Texts and arrays have an `encode` or a `flatten`, but one that is given a tensor is a model's.
KEEP_TENSORS_AS_THEY_ARE = PURE_METHODS - words("encode decode flatten") | words("info debug warning write")
CHANGES_FIRST_ARGUMENT = re.compile(
    r"random\.shuffle|numpy\.(copyto|fill_diagonal|put|place|\w+\.at$)|heapq\.heap|bisect\.insort"
)
# Methods that set attributes of an object whose class is not the program's: its settings, or what it was fitted to.
SETTER = re.compile(
    r"(set|add|del)_hparam|(set|parse(_json)?|(partial_)?fit(_transform|_on_texts)?|setdiag|read_(dict|string|file))$"
    r"|override_from|merge_from|set_from|(add|remove)_(edge|node)"
)
# Where NumPy's functions take the array for their result, if it is not given as `out`.
OUT_POSITIONS = {
    **dict.fromkeys(words("abs absolute exp log sqrt square negative floor ceil sign tanh"), 1),
    **dict.fromkeys(words("add subtract multiply divide true_divide maximum minimum power dot matmul"), 2),
    "clip": 3,
}
LAZY = re.compile(
    r"builtins\.(i?zip\w*|enumerate|map|filter|iter|reversed|open)$|itertools\.|csv\.(reader|DictReader)|os\.(walk|scandir)|glob\.iglob|re\.finditer"
)
MAKES_ARRAY = re.compile(
    r"numpy\.((as)?array|(zeros|ones|empty|full)(_like)?|arange|linspace|eye|concatenate|[hv]?stack|tile|copy|load(txt)?"
    r"|outer|identity|diag|tri[lu]?|repeat|pad|cumsum|kron|reshape|transpose|random\.(randn|normal|uniform))$"
)
# These may hand back what they were given, or a view of it.
NUMPY_VIEWS = re.compile(
    r"numpy\.(as|atleast|broadcast|diag|expand|flip|nan_to|ravel|reshape|squeeze|transpose|.*(axes|axis|split))"
)
ADDING_METHODS = words("append appendleft extend insert update add")
ARRAY_METHODS = words("astype copy flatten")
REDUCTIONS = words("sum mean std var min max")  # Along an axis, these give an array.
LIST_METHODS = words("as_list tolist split rsplit")
VIEW_METHODS = words("reshape ravel transpose squeeze swapaxes view")
IN_PLACE_METHODS = words("put itemset partition close")  # Of arrays, and of the archives that `np.load` gives.
# These look at a tensor without evaluating it, or only keep it.
INSPECTS = re.compile(
    r"builtins\.(print|id|hash|dir|help|format|bool|int|float|any|all|range|slice|\w*(Error|Exception|Warning))$"
    r"|logging\.|pprint\.|copy\.|warnings\.|sys\.|pdb\.|absl\.logging|numpy\.(shape|ndim|isscalar)"
    r"|tensorboard\.plugins\.projector\.visualize_embeddings"
)
# TensorFlow 1 raised if these got a tensor, so a size that may be either is a number here.
NEEDS_NUMBERS = re.compile(
    r"math\.|numpy\.(floor|ceil|sqrt|log(2|10)?|exp|round|power|(int|float)(32|64)|zeros|ones|eye|arange|linspace)$"
)
KEEPS_DIMENSIONS = re.compile(r"numpy\.(prod(uct)?|a?m(ax|in))")
TAKE_EAGER_TENSORS = ("numpy.", "matplotlib.", "sklearn.")
LIBRARIES_ON_TF1 = words(
    "keras tflearn tensorlayer sonnet edward prettytensor tensorflow_hub tensorflow_probability tensorpack zhusuan "
    "horovod tensorflow_fold tensorflow_gan tensor2tensor baselines"
)

MAX_COPIED_DEPTH = 4
MODELS: dict[str, Model] = {}


def models(*names: str) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        MODELS.update({name if "." in name else f"builtins.{name}": model for name in names})
        return model

    return register


def call(machine: Machine, name: str, arguments: Arguments, syntax: ast.AST) -> Value:
    name = name.replace("six.moves.", "builtins.")
    if name in MODELS and (
        arguments.all() or name.endswith(("super", "dict", "list", "builtins.tuple", "Dict", "deque", "set"))
    ):
        result = MODELS[name](machine, arguments, syntax)
        if type(result) is Sequence and LAZY.match(name):
            result.is_lazy = True
        return result
    handed = [node for node in arguments.nodes() if node.kind not in (Kind.COORDINATOR, Kind.OTHER, Kind.DATASET)]
    if handed and name.startswith("numpy."):
        # A name for a variable that a loop rebinds to its value.
        rebound = [each for value in arguments.all() if any(map(is_opaque, options(value))) for each in options(value)]
        handed = [node for node in handed if not (node.kind is Kind.VARIABLE and node in rebound)]
    if handed and LIBRARY_CLASSES.fullmatch(name):
        return new_attribute_dict(machine, arguments, syntax)
    # NumPy raises an error for a tensor on both versions, so unused code that would give it one is no worse off.
    is_harmless = NEEDS_NUMBERS.match(name) or (machine.speculating and name.startswith("numpy."))
    if handed and not INSPECTS.match(name) and not is_harmless:
        code = "MG209" if name.partition(".")[0] in LIBRARIES_ON_TF1 else "MG204"
        machine.block(
            code,
            syntax,
            f"a TensorFlow 1 object is handed to `{name}`, which is not converted with it",
            "Build this part with TensorFlow's own operations.",
        )
        if name.startswith(TAKE_EAGER_TENSORS):
            machine.only_in_graphs.append(machine.trace.blockers[-1])
    works_in_place = name.startswith("sklearn.") and arguments.keywords.get("copy") == Const(False)
    if (works_in_place or CHANGES_FIRST_ARGUMENT.search(name)) and arguments.positional:
        mutate(machine, arguments.positional[0], syntax)
    if name.startswith("numpy.") and (out := arguments.get(OUT_POSITIONS.get(name.removeprefix("numpy."), -1), "out")):
        mutate(machine, out, syntax)
    if not INSPECTS.match(name):
        _call_back(machine, arguments, syntax)
    if not PURE.match(name):
        machine.note(Mark.IMPURE, syntax)
    if KEEPS_DIMENSIONS.fullmatch(name) and _has_dimensions(arguments):
        return Object(role=Role.DIMENSION)
    sampled = first_argument(arguments) if name == "random.sample" else NONE
    if type(sampled) is Sequence and any(type(row) is Sequence for row in sampled.items.values):
        return machine.sequence(sampled.items.values, syntax, exact=False)
    role, is_new = _result_of(name)
    if name.startswith("numpy.") and ELEMENTWISE.fullmatch(name) and any(map(is_array, arguments.positional)):
        role = Role.ARRAY
    axes = axes_from_numpy(name, syntax, arguments.positional) if name.startswith("numpy.") else 0
    result = Object(born=machine.at if is_new else None, role=role, axes=axes)
    return view_of(first_argument(arguments), result) if NUMPY_VIEWS.match(name) else result


def _has_dimensions(arguments: Arguments) -> bool:
    return any(has_role(first_argument(arguments), role) for role in (Role.SHAPE, Role.DIMENSION))


@cache
def _result_of(function: str) -> tuple[Role, bool]:
    """Its role, and whether each replay makes it anew. The result of an impure call is kept for the replays."""
    if LAZY.match(function):
        return Role.ITERATOR, bool(PURE.match(function))
    is_new = function.startswith("numpy.") and PURE.match(function) and not NUMPY_VIEWS.match(function)
    return Role.ARRAY if MAKES_ARRAY.match(function) else Role.PLAIN, bool(is_new)


def call_unknown(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    """A call of something that the analysis lost track of, such as a parameter of an unused function."""
    method = syntax.func if isinstance(syntax, ast.Call) and isinstance(syntax.func, ast.Attribute) else None
    name = method.attr if method else ""
    if method and isinstance(syntax, ast.Call):
        receiver = machine.value_of(method.value)
        if (ran := sessions.unknown_receiver(machine, syntax, arguments)) is not None:
            return ran
        if name == "format" and literal_text(receiver) and not arguments.nodes():
            return formatted(literal_text(receiver))
        if name == "enter_context" and arguments.nodes():
            message = "a context of TensorFlow's is entered by a call"
            return machine.block("MG205", syntax, message, "Write a `with` statement for it.")
        if name == "shuffle" and arguments.positional:
            mutate(machine, arguments.positional[0], syntax)
        if is_array(receiver) and (name in IN_PLACE_METHODS or "out" in arguments.keywords):
            mutate(machine, arguments.keywords.get("out", receiver), syntax)
        if name in MUTATING_METHODS:
            mutate(machine, receiver, syntax, join([*arguments.positional[-1:], *arguments.keywords.values()]))
        held = [node for option in options(receiver) if type(option) is Object for node in unlisted_tensors(option)]
        passed = arguments.nodes() if name in ("get", "dot", "setdefault") else []
        if (held or passed) and name not in ADDING_METHODS:
            return machine.node(Kind.TENSOR, syntax, [*held, *passed])
        if name in MUTATING_METHODS:
            return Object()
        if is_array(receiver) and (name in ARRAY_METHODS or name in VIEW_METHODS):
            return receiver if name in VIEW_METHODS else Object(born=machine.at, role=Role.ARRAY)
        if name == "astype" or (is_array(receiver) and name in REDUCTIONS and arguments.all()):
            return Object(born=machine.at, role=Role.ARRAY)
        if name in LIST_METHODS and not arguments.nodes():
            return machine.sequence([Object()], syntax, exact=False) if name == "as_list" else Object(born=machine.at)
        if SETTER.match(name) or arguments.keywords.get("inplace") == Const(True):
            for option in [option for option in options(receiver) if isinstance(option, Object)]:
                store_anywhere(machine, option, syntax)
        if filled := arguments.keywords.get("namespace"):
            store_anywhere(machine, filled, syntax)
        if name in ("get_shape", "with_rank", "with_rank_at_least", "with_rank_at_most"):
            return Object(role=Role.SHAPE)
        if name in ("merge_with", "concatenate") and has_role(receiver, Role.SHAPE):
            return Object(role=Role.SHAPE)
    if not method and not machine.speculating and any(node.kind is Kind.SESSION for node in arguments.nodes()):
        machine.trace.loads.append(machine.at)  # Such as what `assign_from_checkpoint_fn` gave.
    tensors = [node for node in arguments.nodes() if node.kind in TENSOR_KINDS]
    if tensors and name not in KEEP_TENSORS_AS_THEY_ARE:
        if method and (methods := _methods_named(machine, name)) and not machine.speculating:
            return machine.call(join(methods), arguments, syntax)
        callee = getattr(syntax, "func", None)
        if not machine.speculating and not (isinstance(callee, ast.Name) and is_never_set(machine, callee)):
            machine.block(
                "MG204",
                syntax,
                "a tensor is handed to a function that can't be followed",
                "Call the function by its name, not through a lookup made at run time.",
            )
        return machine.node(Kind.TENSOR, syntax, tensors)
    _call_back(machine, arguments, syntax)
    if name not in PURE_METHODS or (name == "get" and not arguments.positional):  # A queue's.
        machine.note(Mark.IMPURE, syntax)
    return Object()


def _methods_named(machine: Machine, name: str) -> list[Value]:
    """What an object that was lost track of may do: the program's methods of that name, if they need no TensorFlow."""
    found = [each for each in machine.functions.values() if each.owner and getattr(each.syntax, "name", "") == name]
    is_plain = all(
        each.binding == "instance" and not changed_from_outside(each.syntax) and not has_call(each.syntax)
        for each in found
    )
    return [Partial(each, (Object(),)) for each in found] if is_plain else []


def _call_back(machine: Machine, arguments: Arguments, syntax: ast.AST) -> None:
    for value in arguments.all():
        if any(isinstance(option, Function | Partial) for option in options(value)) and not _is_reused(machine, value):
            machine.call_repeatedly(value, Arguments(rest=Object()), syntax)


def _is_reused(machine: Machine, value: Value) -> bool:
    """Whether a function's name was given to a result once it had served, as `loss` often is in a training loop."""
    functions = [option for option in options(value) if not is_opaque(option)]
    has_served = all(type(each) is Function and each.syntax in machine.called for each in functions)
    return has_served and len(functions) < len(options(value))


def first_argument(arguments: Arguments) -> Value:
    return arguments.positional[0] if arguments.positional else arguments.rest or NONE


@models("list", "tuple", "iter")
def _copy(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    items = items_of(machine, first_argument(arguments), syntax) if arguments.all() else Items((), True)
    return machine.sequence(items.values, syntax, exact=items.exact, fixed=last_word(syntax) == "tuple")


@models("set", "frozenset", "reversed", "sorted", "collections.deque")
def _reorder(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    values = items_of(machine, first_argument(arguments), syntax).values
    if "key" in arguments.keywords and values:
        machine.call_repeatedly(arguments.keywords["key"], Arguments([join(values)]), syntax)
    return machine.sequence(values, syntax, exact=False)


@models("max", "min", "next")
def _pick(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    is_next = isinstance(syntax, ast.Call) and dotted_name(syntax.func) == "next"
    if is_next or len(arguments.positional) == 1:
        picked = join([element_of(machine, first_argument(arguments), syntax), *arguments.positional[1:]])
    else:
        picked = known(join(arguments.positional))
    if "key" in arguments.keywords:
        machine.call_repeatedly(arguments.keywords["key"], Arguments([picked]), syntax)
    if is_next and nodes_in(picked):
        disarrange(machine, first_argument(arguments), syntax)
    elif is_next:
        machine.note(Mark.IMPURE, syntax)
    if any(has_role(value, Role.DIMENSION) for value in [picked, *arguments.positional]):
        return Object(role=Role.DIMENSION)
    return picked if nodes_in(picked) or isinstance(picked, Sequence) else Object()


@models("itertools.product")
def _product(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    parts = arguments.positional or [arguments.rest or NONE]
    row = machine.sequence([element_of(machine, part, syntax) for part in parts], syntax, exact=not arguments.rest)
    return machine.sequence([row], syntax, exact=False)


@models("zip", "izip", "zip_longest", "itertools.izip", "itertools.zip_longest")
def _zip(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    if arguments.rest:
        # zip(*rows): one sequence for each column of the rows.
        columns = items_of(machine, arguments.rest, syntax)
        made = [machine.sequence([column], syntax, exact=False) for column in columns.values]
        return machine.sequence(made, syntax, exact=columns.exact)
    for part in arguments.positional:
        if not (isinstance(part, Sequence) and part.items.exact):
            machine.may_skip(part)
    match arguments.positional:
        case [Sequence(items=Items(keys, True)), Sequence(items=Items(values, True))] if (
            len(keys) == len(values)
            and all(isinstance(key, Const) for key in keys)
            and nodes_in(arguments.positional[1])
        ):
            rows = [machine.sequence(pair, syntax) for pair in zip(keys, values, strict=True)]
            return machine.sequence(rows, syntax, exact=False)
    row = machine.sequence([element_of(machine, value, syntax) for value in arguments.positional], syntax)
    return machine.sequence([row], syntax, exact=False)


@models("enumerate")
def _enumerate(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    row = machine.sequence([Object(), element_of(machine, first_argument(arguments), syntax)], syntax)
    return machine.sequence([row], syntax, exact=False)


@models("itertools.chain", "itertools.cycle", "tqdm.tqdm")
def _chain(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    parts = [*arguments.positional, *([arguments.rest] if arguments.rest else [])]
    return machine.sequence([element_of(machine, part, syntax) for part in parts], syntax, exact=False)


@models("map", "filter")
def _map(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    elements = [element_of(machine, value, syntax) for value in arguments.positional[1:]]
    mapped = machine.call_repeatedly(first_argument(arguments), Arguments(elements), syntax)
    filtering = isinstance(syntax, ast.Call) and dotted_name(syntax.func) == "filter"
    if filtering:
        machine.choice([*elements, NONE], machine.time)
    return machine.sequence(elements if filtering else [mapped], syntax, exact=False)


@models("reduce", "functools.reduce")
def _reduce(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    if len(arguments.positional) < 2:
        return Object()
    element = element_of(machine, arguments.positional[1], syntax)
    return machine.call_repeatedly(
        first_argument(arguments), Arguments([join([element, *arguments.positional[2:]]), element]), syntax
    )


@models("sum", "abs", "pow", "operator.add", "operator.mul", "operator.sub", "operator.neg", "numpy.sum")
def _arithmetic(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    if len(arguments.positional) == 2 and isinstance(arguments.positional[1], Sequence):
        return machine.sequence(
            [element_of(machine, element_of(machine, first_argument(arguments), syntax), syntax)], syntax, exact=False
        )
    tensors = arguments.nodes()
    if tensors:
        return machine.node(Kind.TENSOR, syntax, tensors)
    if _has_dimensions(arguments):
        return Object(role=Role.DIMENSION)
    return Object(axes=0 if last_word(syntax) == "sum" else axes_of(*arguments.positional))


@models("dict", "collections.OrderedDict")
def _dict(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Table:
    pairs = [pair for source in arguments.positional for pair in pairs_of(machine, source, syntax)]
    return machine.table([*pairs, *((Const(key), value) for key, value in arguments.entries())], syntax)


@models("collections.defaultdict")
def _default_dict(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    """One container stands for all those that the dict makes when it is asked for a new key."""
    default = machine.call(first_argument(arguments), Arguments(), syntax) if arguments.positional else NONE
    if isinstance(default, Sequence):
        default = machine.sequence(default.items.values, syntax, exact=False)
    made = _dict(machine, Arguments(arguments.positional[1:], arguments.keywords), syntax)
    is_followed = isinstance(default, Container) or nodes_in(default)
    return machine.table([*pairs_of(machine, made, syntax), (ANY_KEY, default)], syntax) if is_followed else made


@models("builtins.dict.fromkeys", "collections.OrderedDict.fromkeys")
def _from_keys(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    keys = keys_for(element_of(machine, first_argument(arguments), syntax))
    return machine.table([(key, arguments.get(1, "value") or NONE) for key in keys], syntax)


@models("six.iteritems", "six.itervalues", "six.iterkeys")
def _dict_view(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    name = (dotted_name(syntax.func) or "").rpartition(".")[2] if isinstance(syntax, ast.Call) else "items"
    tables = [option for option in options(first_argument(arguments)) if isinstance(option, Table)]
    return machine.call(join(Method(table, name) for table in tables), Arguments(), syntax)


@models("copy.copy", "copy.deepcopy")
def _same(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return copy_of(machine, first_argument(arguments), syntax, MAX_COPIED_DEPTH * (last_word(syntax) == "deepcopy"))


@models("argparse.Namespace", "types.SimpleNamespace")
def _namespace(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    made = Object(born=machine.at)
    for name, value in arguments.keywords.items():
        machine.preset(machine.field(made, name), value)
    return made


@models("collections.namedtuple")
def _record_type(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    fields = arguments.get(1, "field_names") or NONE
    if isinstance(fields, Const) and isinstance(fields.value, str):
        return RecordType(tuple(fields.value.replace(",", " ").split()))
    names = items_of(machine, fields, syntax)
    known = tuple(str(name.value) for name in names.values if isinstance(name, Const))
    return RecordType(known) if names.exact and len(known) == len(names.values) else Object()


@models("functools.partial")
def _partial(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return Partial(first_argument(arguments), tuple(arguments.positional[1:]), tuple(arguments.entries()))


@models("isinstance")
def _is_instance(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    answer = is_a(machine, first_argument(arguments), arguments.get(1, "") or NONE)
    return Object() if answer is None else Const(answer)


@models("callable")
def _is_callable(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return Const(True) if isinstance(first_argument(arguments), Function | Class | Partial) else Object()


@models("len")
def _length(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    count = count_of_extras(machine, first_argument(arguments))
    return Object() if count is None else Const(count)


@models("str", "repr", "contextlib.contextmanager", "abc.abstractmethod")
def _looks_only(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return Object()


@models("functools.wraps")
def _wraps(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return External("copy.copy")


@models("functools.update_wrapper")
def _update_wrapper(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return first_argument(arguments)


@models("property", "functools.cached_property")
def _property(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return Property(first_argument(arguments))


@models("staticmethod", "classmethod")
def _rebind(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    function = first_argument(arguments)
    if isinstance(function, Function):
        function.binding = "static" if "static" in ast.unparse(syntax) else "class"
    return function


@models("type")
def _type(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return join(
        option.cls if isinstance(option, Object) and option.cls else Object()
        for option in options(first_argument(arguments))
    )


@models("super")
def _super(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    frame = next((scope for scope in machine.frame.scopes() if scope.function and scope.function.owner), None)
    if len(arguments.positional) == 2 and isinstance(arguments.positional[0], Class):
        return Super(arguments.positional[0], arguments.positional[1])
    if frame and frame.function and frame.function.owner and frame.receiver:
        return Super(frame.function.owner, frame.receiver)
    return Object()


def _for_target(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Arguments:
    given = items_of(machine, arguments.keywords.get("args", NONE), syntax)
    if given.exact:
        return Arguments(list(given.values))
    return Arguments(rest=join(given.values) if given.values else None)


@models("threading.Thread")
def _thread(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    machine.call_repeatedly(arguments.keywords.get("target", NONE), _for_target(machine, arguments, syntax), syntax)
    machine.note(Mark.IMPURE, syntax)
    return Object()


@models("multiprocessing.Process")
def _process(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    """What a child process adds to the graph's collections, no other process has."""
    graph, start = machine.graph, machine.time
    machine.call(arguments.keywords.get("target", NONE), _for_target(machine, arguments, syntax), syntax)
    machine.graph = graph
    machine.of_other_processes.update(cell for cells in graph.cells.values() for cell in cells if cell.born >= start)
    machine.note(Mark.IMPURE, syntax)
    return Object()


@models("importlib.import_module", "__import__")
def _import(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    return importing.by_name(machine, first_argument(arguments), syntax)


@models("absl.app.run")
def _app_run(machine: Machine, arguments: Arguments, syntax: ast.AST) -> Value:
    machine.flags_parsed = True
    return machine.call(arguments.get(0, "main") or NONE, Arguments([Object()]), syntax)
