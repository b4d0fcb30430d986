"""Sum-of-squares programs: state one, reduce it, solve it, and round the solution.

Nothing here is trusted. The terms that come out go to the kernel.
"""
