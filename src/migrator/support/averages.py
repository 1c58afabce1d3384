"""Exponential moving averages."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .collected import GraphKeys, _Entry, global_variables, moving_average_variables, trainable_variables
from .slots import _Slots
from .specs import _marks
from .store import _context, _naming, once
from .variables import variable_name


def assign_moving_average(variable: Any, value: Any, decay: Any, zero_debias: bool = True, name: Any = None) -> Any:
    return assign_moving_average_later(variable, value, decay, zero_debias)()


def assign_moving_average_later(
    variable: Any, value: Any, decay: Any, zero_debias: bool = True, name: Any = None
) -> Callable[[], Any]:
    """Creates the variables that debiasing needs, and returns a function that moves the average."""
    state = once(lambda: _debiasing_state(variable)) if zero_debias else None
    return lambda: _move_average(variable, value, decay, state)


def _move_average(variable: Any, value: Any, decay: Any, debiasing: tuple[Any, Any] | None) -> Any:
    if debiasing:
        biased, steps = debiasing
        biased.assign_sub((biased - value) * tf.cast(1.0 - decay, variable.dtype))
        scale = 1 - tf.pow(tf.cast(decay, variable.dtype), steps.assign_add(1))
        return tf.convert_to_tensor(variable.assign(biased / scale))
    change = (variable - tf.cast(value, variable.dtype)) * tf.cast(1.0 - decay, variable.dtype)
    return tf.convert_to_tensor(variable.assign_sub(change))


def _debiasing_state(var: Any) -> tuple[Any, Any]:
    name = variable_name(var)
    biased = _Slots("biased", {}).beside(None, name, "biased", lambda: tf.zeros(tf.shape(var), var.dtype))
    return biased, _Slots("local_step", {}).beside(None, name, "steps", lambda: tf.zeros([], var.dtype))


class ExponentialMovingAverage:
    """Keeps a shadow of each variable or tensor that it is applied to."""

    def __init__(
        self, decay: Any, num_updates: Any = None, zero_debias: bool = False, name: str = "ExponentialMovingAverage"
    ) -> None:
        self.name = name
        self._decay, self._num_updates, self._zero_debias = decay, num_updates, zero_debias
        self._slots = once(lambda: _Slots(name, {}))

    def apply(self, var_list: Any = None) -> Any:
        """Moves each shadow a step toward its source."""
        decay = tf.convert_to_tensor(self._decay)
        if self._num_updates is not None:
            count = tf.cast(self._num_updates, tf.float32)
            decay = tf.minimum(decay, (1.0 + count) / (10.0 + count))
        updates = []
        for source in trainable_variables() if var_list is None else var_list:
            debias = self._zero_debias and not isinstance(source, tf.Variable)
            updates.append(assign_moving_average(self._shadow(source), source, decay, debias))
        return tf.group(updates)

    def apply_later(self, var_list: Any = None) -> Callable[[], Any]:
        """Creates the shadows, and returns a function that moves them."""
        sources = trainable_variables() if var_list is None else list(var_list)
        for source in sources:
            self._shadow(source)
        return lambda: self.apply(sources)

    def average(self, var: Any) -> Any:
        """The shadow of a variable or tensor. It is None for a variable that this was not applied to."""
        return self._slots.made.get((var.ref(), "")) if isinstance(var, tf.Variable) else self._shadow(var)

    def _shadow(self, var: Any) -> Any:
        if not isinstance(var, tf.Variable):
            shape, dtype = var.shape, var.dtype
            name = _naming().prefix + "average"
            return self._slots.beside(self._place_of(var), name, "", lambda: tf.zeros(shape, dtype))
        if (var.ref(), "") not in self._slots.made:
            # An eager step may have changed the variable already. When initialized again, it comes first.
            before = [_context.step.values_before.get(id(var), var)] if _context.step else []
            self._slots.beside(
                var.ref(), variable_name(var), "", lambda: tf.identity(before.pop() if before else var), True
            )
            averaged = self._slots.store.collections.setdefault(GraphKeys.MOVING_AVERAGE_VARIABLES, [])
            averaged.append(_Entry(var.name, var))
        return self._slots.made[var.ref(), ""]

    def _place_of(self, tensor: Any) -> Any:
        """A tensor is new in each trace, so it is known by where it was first mentioned, and in what order."""
        visit, step = _context.visit, _context.step
        notes: dict[Any, Any] = visit.counts if visit else step.collections if step else vars(self)
        seen = notes.setdefault(self._slots, [])
        if not any(tensor is known for known in seen):
            seen.append(tensor)
        place = id(visit.recorded) if visit else 0, next(index for index, known in enumerate(seen) if known is tensor)
        # Another block may have mentioned it first.
        marks = _marks(tensor)
        marks[self._slots] = once(lambda: marks.get(self._slots, place), (self._slots, place))
        return marks[self._slots]

    def average_name(self, var: Any) -> str:
        shadow = self._slots.made.get((var.ref(), ""))
        return f"{variable_name(var)}/{self.name}" if shadow is None else variable_name(shadow)

    def variables_to_restore(self, moving_avg_variables: Any = None) -> dict[str, Any]:
        """A Saver's dict that loads the shadows' values into the variables themselves."""
        if moving_avg_variables is None:
            moving_avg_variables = trainable_variables() + moving_average_variables()
        names = {self.average_name(var): var for var in moving_avg_variables}
        averaged = {id(var) for var in moving_avg_variables}
        return {variable_name(var): var for var in global_variables() if id(var) not in averaged} | names
