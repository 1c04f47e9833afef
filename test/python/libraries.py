"""Makes and reads each library's arrays, so that one test serves them all."""

import ml_dtypes
import numpy as np
from numpy.testing import assert_allclose

# The unit roundoff.
ROUNDOFF = {"bfloat16": 2.0**-8, "float16": 2.0**-11, "float32": 2.0**-24}


class NumPy:
    def __init__(self, module, device="", seed=0):
        self.module, self.device, self.random = module, device, np.random.default_rng(seed)

    def dtype(self, name):
        return getattr(ml_dtypes, name, None) or getattr(np, name)

    def array(self, values, dtype):
        return self.module.asarray(np.asarray(values).astype(self.dtype(dtype)))

    def normal(self, shape, dtype, scale=1):
        return self.array(scale * self.random.standard_normal(shape), dtype)

    def uniform(self, shape, dtype, low, high):
        return self.array(self.random.uniform(low, high, shape), dtype)

    def wide(self, array):
        """A copy in NumPy's float64."""
        return array.astype(np.float64)

    def strides(self, array):
        return tuple(stride // array.itemsize for stride in array.strides)

    def check(self, actual, expected, dtype, error=1e-5):
        """`error` is what is allowed besides the result's own rounding."""
        assert (actual.dtype, actual.shape) == (self.dtype(dtype), expected.shape)
        assert_allclose(self.wide(actual), expected, ROUNDOFF[dtype], error, equal_nan=False)


class CuPy(NumPy):
    def wide(self, array):
        return array.get().astype(np.float64)


class Torch(NumPy):
    def dtype(self, name):
        return getattr(self.module, name)

    def array(self, values, dtype):
        return self.module.tensor(np.asarray(values)).to(self.dtype(dtype)).to(self.device)

    def wide(self, array):
        return array.detach().cpu().double().numpy()

    def strides(self, array):
        return array.stride()
