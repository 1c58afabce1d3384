"""slim's losses and training op. Predictions come before labels, and weights match leading axes."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .collected import apply_updates
from .losses import (
    Reduction,
    absolute_difference_loss,
    compute_weighted_loss,
    hinge_loss,
    log_loss,
    mean_squared_error_loss,
    sigmoid_cross_entropy_loss,
    softmax_cross_entropy_loss,
    sparse_softmax_cross_entropy_loss,
)
from .optimizers import (
    AdagradOptimizer,
    AdamOptimizer,
    FtrlOptimizer,
    GradientDescentOptimizer,
    MomentumOptimizer,
    RMSPropOptimizer,
)
from .scopes import variable_scope
from .summaries import histogram_summary, scalar_summary
from .variables import get_global_step, get_or_create_global_step, get_variable, variable_name


def _slim_loss(loss: Callable[..., Any], labels: Any, predictions: Any, weights: Any, **options: Any) -> Any:
    losses = loss(labels, predictions, loss_collection=None, reduction=Reduction.NONE, **options)
    weights = tf.cast(weights, tf.float32)
    padding = tf.ones([tf.maximum(tf.rank(losses) - tf.rank(weights), 0)], tf.int32)
    shape = tf.concat([tf.shape(weights), padding], 0)[: tf.rank(losses)]
    return compute_weighted_loss(losses, tf.reshape(weights, shape))


def slim_absolute_difference(predictions: Any, labels: Any = None, weights: Any = 1.0, scope: Any = None) -> Any:
    return _slim_loss(absolute_difference_loss, labels, predictions, weights)


def slim_mean_squared_error(predictions: Any, labels: Any = None, weights: Any = 1.0, scope: Any = None) -> Any:
    return _slim_loss(mean_squared_error_loss, labels, predictions, weights)


def slim_log_loss(
    predictions: Any, labels: Any = None, weights: Any = 1.0, epsilon: float = 1e-7, scope: Any = None
) -> Any:
    return _slim_loss(log_loss, labels, predictions, weights, epsilon=epsilon)


def slim_hinge_loss(logits: Any, labels: Any = None, scope: Any = None) -> Any:
    """Unlike the others, it is not reduced and joins no collection."""
    return hinge_loss(labels, logits, loss_collection=None, reduction=Reduction.NONE)


def slim_sigmoid_cross_entropy(
    logits: Any, multi_class_labels: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: Any = None
) -> Any:
    return _slim_loss(sigmoid_cross_entropy_loss, multi_class_labels, logits, weights, label_smoothing=label_smoothing)


def slim_softmax_cross_entropy(
    logits: Any, onehot_labels: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: Any = None
) -> Any:
    return _slim_loss(softmax_cross_entropy_loss, onehot_labels, logits, weights, label_smoothing=label_smoothing)


def slim_sparse_softmax_cross_entropy(logits: Any, labels: Any, weights: Any = 1.0, scope: Any = None) -> Any:
    return _slim_loss(sparse_softmax_cross_entropy_loss, tf.reshape(labels, [-1]), logits, weights)


def _scaled_gradient(grad: Any, scale: Callable[[Any], Any]) -> Any:
    if isinstance(grad, tf.IndexedSlices):
        return tf.IndexedSlices(scale(grad.values), grad.indices, grad.dense_shape)
    return scale(grad)


def _multiplier(multipliers: Any, var: Any, name: str) -> Any:
    """The factor under a variable or under its name. Keys are compared by identity, since `==` builds an op."""
    return next((factor for key, factor in multipliers.items() if key is var), multipliers.get(name))


def create_train_op(
    total_loss: Any,
    optimizer: Any,
    global_step: Any = "default",
    update_ops: Any = None,
    variables_to_train: Any = None,
    clip_gradient_norm: float = 0,
    summarize_gradients: bool = False,
    gate_gradients: int = 1,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    gradient_multipliers: Any = None,
    check_numerics: bool = True,
) -> Any:
    def adjusted(pairs: list[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
        pairs = multiply_gradients([(grad, var) for grad, var in pairs if grad is not None], gradient_multipliers or {})
        return clip_gradient_norms(pairs, clip_gradient_norm) if clip_gradient_norm > 0 else pairs

    return create_training_op(
        total_loss, optimizer, global_step, update_ops, variables_to_train, adjusted, check_numerics=check_numerics
    )


def _named_optimizer(name: str, learning_rate: Any) -> Any:
    if name == "Momentum":
        return MomentumOptimizer(learning_rate, 0.9)
    kinds: dict[str, Any] = {
        "Adagrad": AdagradOptimizer,
        "Adam": AdamOptimizer,
        "Ftrl": FtrlOptimizer,
        "RMSProp": RMSPropOptimizer,
        "SGD": GradientDescentOptimizer,
    }
    return kinds[name](learning_rate)


def optimize_loss(
    loss: Any,
    global_step: Any,
    learning_rate: Any,
    optimizer: Any,
    gradient_noise_scale: Any = None,
    gradient_multipliers: Any = None,
    clip_gradients: Any = None,
    learning_rate_decay_fn: Any = None,
    update_ops: Any = None,
    variables: Any = None,
    name: str | None = None,
    summaries: Any = None,
    colocate_gradients_with_ops: bool = False,
    increment_global_step: bool = True,
) -> Any:
    """Like create_train_op, but `optimizer` may be a name or a class, and clipping is by the global norm."""
    step = get_global_step() if global_step is None else global_step
    wanted = ("loss", "learning_rate", "global_gradient_norm") if summaries is None else summaries
    with variable_scope(name, "OptimizeLoss"):
        if update_ops is None:
            apply_updates()
        rate = learning_rate
        if isinstance(rate, float):
            rate = get_variable("learning_rate", initializer=rate, trainable=False)
        if rate is not None and learning_rate_decay_fn is not None:
            rate = learning_rate_decay_fn(rate, step)
            if "learning_rate" in wanted:
                scalar_summary("learning_rate", rate)
        if isinstance(optimizer, str):
            optimizer = _named_optimizer(optimizer, rate)
        elif callable(optimizer):
            optimizer = optimizer() if rate is None else optimizer(rate)
        pairs = [(grad, var) for grad, var in optimizer.compute_gradients(loss, variables) if grad is not None]
        grads, trained = [grad for grad, _ in pairs], [var for _, var in pairs]
        for index, var in enumerate(trained):
            if gradient_noise_scale is not None:
                grads[index] = tf.random.truncated_normal(tf.shape(var)) * gradient_noise_scale + grads[index]
            if (factor := _multiplier(gradient_multipliers or {}, var, var.name)) is not None:
                grads[index] = tf.math.scalar_mul(factor, grads[index])
        shows_norm = "global_gradient_norm" in wanted or "gradient_norm" in wanted
        if shows_norm:
            scalar_summary("global_norm/gradient_norm", tf.linalg.global_norm(grads))
        if callable(clip_gradients):
            grads, trained = map(list, zip(*clip_gradients(list(zip(grads, trained, strict=True))), strict=True))
        elif clip_gradients is not None:
            grads, _ = tf.clip_by_global_norm(grads, clip_gradients)
        tf.group(loss)
        if "loss" in wanted:
            scalar_summary("loss", loss)
        for grad, var in zip(grads, trained, strict=True):
            values, tag = getattr(grad, "values", grad), var.name.replace(":", "_")
            if "gradients" in wanted:
                histogram_summary(f"gradients/{tag}", values)
            if "gradient_norm" in wanted:
                scalar_summary(f"gradient_norm/{tag}", tf.linalg.global_norm([values]))
        if shows_norm and clip_gradients is not None:
            scalar_summary("global_norm/clipped_gradient_norm", tf.linalg.global_norm(grads))
        optimizer.apply_gradients(zip(grads, trained, strict=True), step if increment_global_step else None)
    return loss


def slim_compute_weighted_loss(losses: Any, weights: Any = 1.0, scope: Any = None) -> Any:
    return _slim_loss(lambda *_, **__: tf.convert_to_tensor(losses), None, None, weights)


def clip_gradient_norms(gradients_to_variables: Any, max_norm: Any) -> list[tuple[Any, Any]]:
    clip = functools.partial(tf.clip_by_norm, clip_norm=max_norm)
    return [(None if grad is None else _scaled_gradient(grad, clip), var) for grad, var in gradients_to_variables]


def multiply_gradients(grads_and_vars: Any, gradient_multipliers: dict[Any, Any]) -> list[tuple[Any, Any]]:
    def multiplied(grad: Any, var: Any) -> Any:
        factor = _multiplier(gradient_multipliers, var, variable_name(var))
        return grad if factor is None else _scaled_gradient(grad, lambda values: values * factor)

    return [(multiplied(grad, var), var) for grad, var in grads_and_vars]


def create_training_op(
    total_loss: Any,
    optimizer: Any,
    global_step: Any = "default",
    update_ops: Any = None,
    variables_to_train: Any = None,
    transform_grads_fn: Any = None,
    summarize_gradients: bool = False,
    gate_gradients: int = 1,
    aggregation_method: Any = None,
    colocate_gradients_with_ops: bool = False,
    check_numerics: bool = True,
) -> Any:
    """Performs the queued updates and one step of the optimizer. Returns the loss from before them."""
    step = get_or_create_global_step() if isinstance(global_step, str) else global_step
    if update_ops is None:
        apply_updates()
    if check_numerics:
        total_loss = tf.debugging.check_numerics(total_loss, "LossTensor is inf or nan")
    tf.group(total_loss)  # The loss takes its batch, and is checked, even in a step that doesn't return it.
    pairs = optimizer.compute_gradients(total_loss, variables_to_train)
    optimizer.apply_gradients(transform_grads_fn(pairs) if transform_grads_fn else pairs, step)
    return total_loss
