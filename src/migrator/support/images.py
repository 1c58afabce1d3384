"""Image ops as they were. Resizing samples at pixel corners, where tf.image.resize samples at their centres."""

from typing import Any

import tensorflow as tf

from .shapes import _known_sizes


class ResizeMethod:
    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


def resize_bilinear(
    images: Any, size: Any, align_corners: bool = False, name: Any = None, half_pixel_centers: bool = False
) -> Any:
    return tf.raw_ops.ResizeBilinear(
        images=images, size=size, align_corners=align_corners, half_pixel_centers=half_pixel_centers
    )


def resize_nearest_neighbor(
    images: Any, size: Any, align_corners: bool = False, name: Any = None, half_pixel_centers: bool = False
) -> Any:
    return tf.raw_ops.ResizeNearestNeighbor(
        images=images, size=size, align_corners=align_corners, half_pixel_centers=half_pixel_centers
    )


def resize_bicubic(
    images: Any, size: Any, align_corners: bool = False, name: Any = None, half_pixel_centers: bool = False
) -> Any:
    return tf.raw_ops.ResizeBicubic(
        images=images, size=size, align_corners=align_corners, half_pixel_centers=half_pixel_centers
    )


def resize_area(images: Any, size: Any, align_corners: bool = False, name: Any = None) -> Any:
    return tf.raw_ops.ResizeArea(images=images, size=size, align_corners=align_corners)


def resize_images(
    images: Any,
    size: Any,
    method: int = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: Any = None,
) -> Any:
    """Resizes an image or a batch. One that is known to have the size already keeps its dtype."""
    images, size = tf.convert_to_tensor(images), tf.convert_to_tensor(size, tf.int32)
    if images.shape.rank is None:  # TensorFlow 1's flips took such a tensor for one image; today's leave it open.
        images = tf.ensure_shape(images, [None] * (4 if images.op.type == "ExpandDims" else 3))
    if preserve_aspect_ratio:
        sides = images.shape[-3:-1]  # Where these are known, so is the new size.
        current = tf.cast(sides.as_list() if sides.is_fully_defined() else tf.shape(images)[-3:-1], tf.float32)
        size = tf.cast(tf.round(current * tf.reduce_min(tf.cast(size, tf.float32) / current)), tf.int32)
    known = _known_sizes(size).with_rank(2)
    if not preserve_aspect_ratio and known.is_fully_defined() and images.shape[-3:-1] == known:
        return images
    resize: Any = (resize_bilinear, resize_nearest_neighbor, resize_bicubic, resize_area)[method]
    is_single = images.shape.rank == 3
    resized = resize(images[tf.newaxis] if is_single else images, size, align_corners)
    resized.set_shape([None, *known, None])
    return resized[0] if is_single else resized


def resize_image_with_pad(
    image: Any, target_height: Any, target_width: Any, method: int = ResizeMethod.BILINEAR, align_corners: bool = False
) -> Any:
    """Resizes as far as the aspect ratio lets the image fit, and centres it among zeros."""
    current, target = tf.cast(tf.shape(image)[-3:-1], tf.float32), tf.cast([target_height, target_width], tf.float32)
    fitted = current / tf.reduce_max(current / target)
    top, left = tf.unstack(tf.maximum(0, tf.cast(tf.floor((target - fitted) / 2), tf.int32)))
    resized = resize_images(image, tf.cast(tf.floor(fitted), tf.int32), method, align_corners)
    return tf.image.pad_to_bounding_box(resized, top, left, target_height, target_width)


def per_image_standardization(image: Any) -> Any:
    """The result has the image's dtype. An integer image is taken as fractions of its range, and saturates."""
    image = tf.convert_to_tensor(image)
    standard = tf.image.per_image_standardization(tf.image.convert_image_dtype(image, tf.float32))
    return tf.image.convert_image_dtype(standard, image.dtype, saturate=True)


def extract_glimpse(
    input: Any,
    size: Any,
    offsets: Any,
    centered: bool = True,
    normalized: bool = True,
    uniform_noise: bool = True,
    name: Any = None,
) -> Any:
    """tf.image.extract_glimpse places its window elsewhere."""
    options = {"centered": centered, "normalized": normalized, "uniform_noise": uniform_noise}
    return tf.raw_ops.ExtractGlimpse(input=input, size=size, offsets=offsets, **options)
