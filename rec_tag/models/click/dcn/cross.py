"""The cross layer of the Deep & Cross Network."""

from typing import Any

import keras


@keras.saving.register_keras_serializable("rec_tag")
class Cross(keras.layers.Layer):
    """Raises the degree of the products of `first`'s features by one.

    The vector form is first * (x · w) + b + x (Wang et al. 2017), and the matrix form
    first * (x W + b) + x (Wang et al. 2021).
    """

    def __init__(self, matrix: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.matrix = matrix

    def build(self, first_shape: tuple, x_shape: tuple) -> None:
        width = x_shape[-1]
        shape = (width, width if self.matrix else 1)
        self.kernel = self.add_weight(
            shape, keras.initializers.RandomNormal(0, 0.01), name="kernel"
        )
        self.bias = self.add_weight((width,), "zeros", name="bias")

    def call(self, first: Any, x: Any) -> Any:
        mixed = keras.ops.matmul(x, self.kernel)
        return x + (first * (mixed + self.bias) if self.matrix else first * mixed + self.bias)

    def compute_output_shape(self, first_shape: tuple, x_shape: tuple) -> tuple:
        return x_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "matrix": self.matrix}
