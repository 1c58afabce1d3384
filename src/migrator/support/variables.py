"""Creates variables, finds them again by name, and initializes them anew."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from .collected import GraphKeys, _AllVariables, _collect_penalty, _Entry, local_variables
from .initializers import _as_in_keras_2, glorot_uniform_initializer, zeros_initializer
from .lifting import _initial_value
from .scopes import AUTO_REUSE, _join, get_variable_scope
from .seeds import _seed_trace
from .shapes import whole_sizes
from .store import _context, _naming, current_store, first_call, once


def variable_name(var: Any) -> str:
    """The name without ':0', as a checkpoint has it."""
    return str(var.name).removesuffix(":0")


def _create_variable(
    name: str, source: Any, dtype: Any, trainable: bool, collections: Iterable[Any] | None, **options: Any
) -> Any:
    store = current_store()
    value, initializer = _initial_value(source, dtype)
    with tf.init_scope(), tf.name_scope(""):
        var = tf.Variable(value, trainable=trainable, name=name, **options)
    store.variables[name] = var
    store.initializers[id(var)] = initializer
    keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
    for key in dict.fromkeys([*keys, GraphKeys.TRAINABLE_VARIABLES] if trainable else keys):
        store.collections.setdefault(key, []).append(_Entry(var.name, var))
    return var


def _replayed(known: dict[str, Any], name: str) -> Any:
    if name not in known:
        raise ValueError(f"Variable {name} was not created when this block was built")
    return known[name]


def variable(
    initial_value: Any = None,
    trainable: bool | None = None,
    collections: Any = None,
    validate_shape: bool = True,
    caching_device: Any = None,
    name: str | None = None,
    variable_def: Any = None,
    dtype: Any = None,
    expected_shape: Any = None,
    import_scope: Any = None,
    constraint: Any = None,
    use_resource: Any = None,
    synchronization: Any = None,
    aggregation: Any = None,
    shape: Any = None,
) -> Any:
    """A new tf.Variable in the current store. A replay gets the one that the block's build created."""
    naming = _naming()
    name = naming.unique(naming.prefix + (name or "Variable"))
    if not first_call():
        return _replayed(current_store().variables, name)
    if initial_value is None:
        raise ValueError("initial_value must be specified.")
    initial_value = _drawn_by(initial_value, dtype) if callable(initial_value) else initial_value
    shape = shape if validate_shape else tf.TensorShape(None)
    trainable = trainable is None or bool(trainable)
    return _create_variable(name, initial_value, dtype, trainable, collections, constraint=constraint, shape=shape)


def _initializer_call(name: str, initializer: Any, shape: Any, dtype: Any) -> Any:
    if not callable(initializer):
        if shape.rank is not None:
            raise ValueError("If initializer is a constant, do not specify shape.")
        return initializer
    if inspect.isclass(initializer):
        initializer = initializer()
    initializer = _as_in_keras_2(initializer)
    parameters = inspect.signature(initializer).parameters
    if not parameters:
        return _drawn_by(initializer, dtype)
    if shape.rank is None and all(each.default is not each.empty for each in parameters.values()):
        return initializer
    if not shape.is_fully_defined():
        raise ValueError(f"Shape of a new variable ({name}) must be fully defined, but instead was {shape}.")
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    is_own = not type(initializer).__module__.startswith(("keras.", "tensorflow."))
    extra = {"partition_info": None} if "partition_info" in parameters or (takes_any and is_own) else {}
    draw = functools.partial(initializer, shape.as_list(), dtype=dtype, **extra)
    if getattr(initializer, "seed", None) is not None:
        # Eager ops with one seed share a stream. In a function of its own, each variable starts that stream afresh.
        return tf.function(lambda: draw(), autograph=False)
    home = getattr(initializer, "__module__", None) or ""
    return draw if home.startswith(("keras.", "tensorflow.", __package__ or __name__)) else _python_once(draw)


def _python_once(draw: Callable[[], Any]) -> Callable[[], Any]:
    """When a program's own initializer runs again, its random ops draw anew, and what NumPy drew stays."""

    with tf.init_scope():
        plain_variable = type(tf.Variable(0))

    def unseen_variable(_: Any, **options: Any) -> Any:
        """The initializer may make one. If tf.function saw that, it would trace again and refuse the second."""
        return plain_variable(**{key: options[key] for key in ("initial_value", "trainable", "name", "dtype")})

    def traced() -> Any:
        _seed_trace()
        with tf.variable_creator_scope(unseen_variable):
            return draw()

    function = tf.function(traced, autograph=False)
    return lambda: function.get_concrete_function()()  # A plain call is not traced when functions run eagerly.


def _drawn_by(draw: Callable[[], Any], dtype: Any) -> Any:
    """An initial value whose Python runs now, and whose random ops run at each start. In a build, any tensor is so."""

    def as_tensor() -> Any:
        return tf.convert_to_tensor(draw(), dtype)

    return _python_once(as_tensor) if tf.executing_eagerly() else as_tensor()


def _refusal(name: str, reuse: Any) -> str:
    exists = name in current_store().shared
    if exists and not reuse and _context.step is None:
        return f"Variable {name} already exists, disallowed. Did you mean to set reuse=True?"
    if not exists and reuse and reuse is not AUTO_REUSE:
        return f"Variable {name} does not exist, or was not created with get_variable()."
    return ""


def _find_or_create(
    name: str,
    shape: Any = None,
    dtype: Any = tf.float32,
    initializer: Any = None,
    regularizer: Any = None,
    reuse: Any = AUTO_REUSE,  # What a custom getter gets if it doesn't say.
    trainable: bool | None = None,
    collections: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: Any = None,
    constraint: Any = None,
    **_: Any,
) -> Any:
    store, dtype = current_store(), tf.as_dtype(dtype)
    shape = tf.TensorShape(tf.get_static_value(shape) if tf.is_tensor(shape) else whole_sizes(shape))
    # A replay has to fail where its build did: programs catch this error, and then do something else.
    if refusal := once(lambda: first_call() and _refusal(name, reuse), topic=name):
        raise ValueError(refusal)
    if not first_call():
        var = _replayed(store.shared, name)
        _naming().used.setdefault(variable_name(var).lower(), 1)
        return var
    if name in store.shared:
        var = store.shared[name]
        if not shape.is_compatible_with(var.shape):
            raise ValueError(f"Trying to share variable {name}, but specified shape {shape} and found {var.shape}.")
        return var
    if initializer is None:
        initializer = glorot_uniform_initializer if dtype.is_floating else zeros_initializer
    source = _initializer_call(name, initializer, shape, dtype)
    trainable = trainable is None or bool(trainable)
    var = store.shared[name] = _create_variable(
        _naming().unique(name),
        source,
        dtype if callable(source) else None,
        trainable,
        collections,
        constraint=constraint,
    )
    if regularizer is not None:
        _collect_penalty(name, regularizer, var)
    return var


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: Any = None,
    custom_getter: Any = None,
    constraint: Any = None,
    synchronization: Any = None,
    aggregation: Any = None,
) -> Any:
    """Creates the variable of this name in the current variable scope or, under reuse, finds it."""
    if partitioner is not None:
        raise NotImplementedError("partitioned variables are not supported")
    scope = get_variable_scope()
    getter = custom_getter or scope.custom_getter
    # A getter may look up any of these among its keywords, the name too, and may branch on `trainable`.
    return (functools.partial(getter, _find_or_create) if getter else _find_or_create)(
        name=_join(scope.name, name),
        shape=shape,
        dtype=scope.dtype if dtype is None else dtype,
        initializer=scope.initializer if initializer is None else initializer,
        regularizer=regularizer or scope.regularizer,
        reuse=scope.reuse,
        trainable=trainable is None or trainable,
        collections=collections,
        caching_device=caching_device,
        partitioner=partitioner,
        validate_shape=validate_shape,
        use_resource=use_resource,
        constraint=constraint or scope.constraint,
        synchronization=synchronization or tf.VariableSynchronization.AUTO,
        aggregation=aggregation or tf.VariableAggregation.NONE,
    )


@functools.wraps(get_variable, assigned=())
def get_local_variable(*args: Any, **kwargs: Any) -> Any:
    given = inspect.signature(get_variable).bind(*args, **kwargs).arguments
    given.update(trainable=False, collections=[*(given.get("collections") or ()), GraphKeys.LOCAL_VARIABLES])
    return get_variable(**given)


def is_variable_initialized(variable: Any) -> Any:
    """A variable has its value from the start."""
    return tf.constant(True)


def uninitialized_variables(var_list: Any = None, name: Any = None) -> Any:
    return tf.constant([], tf.string)


def initialize_variables(var_list: Iterable[Any] | None = None) -> None:
    """Runs the initializers again: of the given variables, or of all global ones and the optimizers' slots."""
    store = current_store()
    if var_list is None:
        var_list = _AllVariables(entry.value for entry in store.collections.get(GraphKeys.GLOBAL_VARIABLES, []))
    if isinstance(var_list, _AllVariables):
        for slots in var_list.optimizers:
            slots.forget(var_list.scope)
        var_list = [*var_list, *(var for slots in var_list.optimizers for var in slots.under(var_list.scope).values())]
    for var in var_list:
        if id(var) not in store.initializers:
            raise ValueError(f"Variable {variable_name(var)} is not in the current store, so it has no initializer")
        var.assign(store.initializers[id(var)]())


def initialize_local_variables() -> None:
    initialize_variables(local_variables())


def initializer(variables: Iterable[Any] | None = None) -> Callable[[], None]:
    """A function that calls initialize_variables, in the store that is current now."""
    if variables is not None and not isinstance(variables, _AllVariables):
        variables = list(variables)
    return _in_this_store(lambda: initialize_variables(variables))


def local_initializer() -> Callable[[], None]:
    """A function that calls initialize_local_variables, in the store that is current now."""
    return _in_this_store(initialize_local_variables)


def _in_this_store(action: Callable[[], None]) -> Callable[[], None]:
    store = current_store()

    def initialize() -> None:
        with store.as_default():
            action()

    return initialize


def get_global_step(graph: Any = None) -> Any:
    store = graph or current_store()
    marked = store.collections.get(GraphKeys.GLOBAL_STEP)
    return marked[0].value if marked else store.variables.get("global_step")


def get_or_create_global_step(graph: Any = None) -> Any:
    with (graph or current_store()).as_default():
        step = get_global_step()
        if step is None:
            name = _join(get_variable_scope().name, "global_step")
            keys = [GraphKeys.GLOBAL_VARIABLES, GraphKeys.GLOBAL_STEP]
            step = current_store().shared[name] = _create_variable(name, 0, tf.int64, False, keys)
        _naming().used.setdefault(variable_name(step).lower(), 1)
        return step
