"""The geometric transforms of tf.contrib.image. Pixels from outside the image are zero."""

from typing import Any

import tensorflow as tf


def transform_images(
    images: Any, transforms: Any, interpolation: str = "NEAREST", output_shape: Any = None, name: Any = None
) -> Any:
    """Each transform is the first eight numbers of the matrix that takes an output point to its source."""
    images = tf.convert_to_tensor(images)
    added = {2: [0, 3], 3: [0], 4: []}[images.shape.rank]
    for axis in added:
        images = tf.expand_dims(images, axis)
    outputs = tf.raw_ops.ImageProjectiveTransformV2(
        images=images,
        transforms=tf.reshape(tf.convert_to_tensor(transforms, tf.float32), [-1, 8]),
        output_shape=tf.shape(images)[1:3] if output_shape is None else output_shape,
        interpolation=interpolation.upper(),
    )
    outputs = tf.ensure_shape(outputs, images.shape) if output_shape is None else outputs
    return tf.squeeze(outputs, added) if added else outputs


def angles_to_projective_transforms(angles: Any, image_height: Any, image_width: Any, name: Any = None) -> Any:
    angles = tf.reshape(tf.convert_to_tensor(angles, tf.float32), [-1])
    cos, sin, zero = tf.cos(angles), tf.sin(angles), tf.zeros_like(angles)
    right, bottom = image_width - 1, image_height - 1
    x, y = (right - (cos * right - sin * bottom)) / 2, (bottom - (sin * right + cos * bottom)) / 2
    return tf.stack([cos, -sin, x, sin, cos, y, zero, zero], 1)


def translations_to_projective_transforms(translations: Any, name: Any = None) -> Any:
    x, y = tf.unstack(tf.reshape(tf.convert_to_tensor(translations, tf.float32), [-1, 2]), axis=1)
    one, zero = tf.ones_like(x), tf.zeros_like(x)
    return tf.stack([one, zero, -x, zero, one, -y, zero, zero], 1)


def rotate_images(images: Any, angles: Any, interpolation: str = "NEAREST", name: Any = None) -> Any:
    images = tf.convert_to_tensor(images)
    height, width = tf.unstack(
        tf.cast(tf.shape(images)[1:3] if images.shape.rank == 4 else tf.shape(images)[:2], tf.float32)
    )
    return transform_images(images, angles_to_projective_transforms(angles, height, width), interpolation)


def translate_images(images: Any, translations: Any, interpolation: str = "NEAREST", name: Any = None) -> Any:
    return transform_images(images, translations_to_projective_transforms(translations), interpolation)


def dense_image_warp(image: Any, flow: Any, name: Any = None) -> Any:
    """Reads each pixel bilinearly from its own place less `flow`. Beyond the edge, it reads the edge."""
    image, flow = tf.convert_to_tensor(image), tf.convert_to_tensor(flow)
    extent = tf.shape(image)[1:3]
    places = (
        tf.cast(tf.stack(tf.meshgrid(tf.range(extent[0]), tf.range(extent[1]), indexing="ij"), 2), flow.dtype) - flow
    )
    corners = tf.clip_by_value(tf.cast(tf.floor(places), tf.int32), 0, extent - 2)
    # At a whole pixel the bound takes the gradient, so that a flow of zeros has none.
    zero, one = tf.zeros([], image.dtype), tf.ones([], image.dtype)
    offsets = tf.cast(places - tf.cast(corners, flow.dtype), image.dtype)
    down, across = tf.split(tf.minimum(tf.maximum(zero, offsets), one), 2, 3)

    def row(step: int) -> Any:
        left, right = (tf.gather_nd(image, corners + [step, column], batch_dims=1) for column in (0, 1))
        return left + across * (right - left)

    top = row(0)
    return tf.ensure_shape(top + down * (row(1) - top), image.shape)
