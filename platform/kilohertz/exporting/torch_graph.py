"""A PyTorch ensemble as an ONNX graph."""

import logging
import warnings
from typing import Any

import torch
from torch import Tensor, nn

from kilohertz.arrays import Columns
from kilohertz.inference.ensemble import Ensemble
from kilohertz.training.sparse_product import SparseProduct
from kilohertz.training.torch_backend import load_networks
from kilohertz.training.torch_network import Network, Tensors

OPSET = 20  # from here on, the DFT operator takes its axis as an input


class _DenseProduct(nn.Module):
    """ONNX has no sparse product, and the loop that would stand in for one is a hundred times slower."""

    def __init__(self, sparse: SparseProduct) -> None:
        super().__init__()
        self.matrix = nn.Parameter(sparse.to_dense())

    def forward(self, dense: Tensor) -> Tensor:
        return self.matrix @ dense


class _Members(nn.Module):
    def __init__(self, networks: list[Network]) -> None:
        super().__init__()
        self.networks, self.front_end = nn.ModuleList(networks), networks[0].front_end
        for name, module in list(networks[0].named_modules()):
            if isinstance(module, SparseProduct):
                shared = _DenseProduct(module)
                for network in networks:
                    network.set_submodule(name, shared)

    def forward(self, features: Tensors) -> Tensor:
        shared = self.front_end(features)
        return torch.stack([network(shared) for network in self.networks])


def build_graph(ensemble: Ensemble, example: Columns) -> Any:
    members = _Members(load_networks(ensemble.recipe, ensemble.members)).eval()
    inputs, rows = (
        {name: torch.tensor(own).float() for name, own in example.items()},
        torch.export.Dim("rows"),
    )
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            members,
            kwargs={"features": inputs},
            dynamo=True,
            verbose=False,
            opset_version=OPSET,
            input_names=list(inputs),
            output_names=["outputs"],
            dynamic_shapes={"features": {name: {0: rows} for name in inputs}},
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    return program.model_proto
