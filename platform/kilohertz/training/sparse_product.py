"""Multiplication by a fixed sparse matrix, for networks' front ends."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class _Rows(nn.Module):
    """A matrix's non-zero entries, row by row."""

    columns: Tensor
    starts: Tensor
    values: Tensor

    def __init__(self, matrix: Tensor) -> None:
        super().__init__()
        rows, columns = matrix.nonzero(as_tuple=True)
        starts = torch.searchsorted(rows.contiguous(), torch.arange(len(matrix)))
        for name, buffer in {"columns": columns, "starts": starts, "values": matrix[rows, columns]}.items():
            self.register_buffer(name, buffer.contiguous(), persistent=False)

    def forward(self, dense: Tensor) -> Tensor:
        return functional.embedding_bag(
            self.columns, dense.detach().contiguous(), self.starts, mode="sum", per_sample_weights=self.values
        )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, dense: Tensor, matrix: _Rows, transposed: _Rows) -> Any:
        context.transposed = transposed
        return matrix(dense)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return context.transposed(gradient), None, None


class SparseProduct(nn.Module):
    """`matrix @ dense`. Keeping the transpose makes the backward pass as fast as the forward one."""

    def __init__(self, matrix: Tensor) -> None:
        super().__init__()
        self.matrix, self.transposed = _Rows(matrix), _Rows(matrix.T)

    def forward(self, dense: Tensor) -> Tensor:
        product: Tensor = _Product.apply(dense, self.matrix, self.transposed)  # type: ignore[no-untyped-call]
        return product

    def to_dense(self) -> Tensor:
        matrix: Tensor = self.matrix(torch.eye(len(self.transposed.starts)))
        return matrix
