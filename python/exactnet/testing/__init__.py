"""Assertions for tests of kernels."""

from ._assertions import assert_kernel, assert_matmul

__all__ = ["assert_kernel", "assert_matmul"]
