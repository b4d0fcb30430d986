"""Our own interior-point solver. Its time per step follows the sparsity of the Schur complement."""

from sosproof.sdp.interior.method import interior

__all__ = ["interior"]
