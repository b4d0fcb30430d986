"""An order of a graph's nodes in which its matrix is a narrow band."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra, reverse_cuthill_mckee

from sosproof._arrays import Integers


def band_order(graph: sparse.csr_array) -> Integers:
    """By the distance from one end of each component.

    Cuthill and McKee's order finds an end. It may itself start in the middle of a chain, and then
    its band is twice as wide.
    """
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    labels = connected_components(graph, directed=False)[1]
    ends = order[np.unique(labels[order], return_index=True)[1]]
    distances = dijkstra(graph, indices=ends, unweighted=True, min_only=True)
    return np.lexsort([np.argsort(order), np.diff(graph.indptr), distances, labels])
