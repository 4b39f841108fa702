"""Reaching a cluster. This file can be imported without Dask."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..bagging import use_executor
from .limits import PATIENCE, TO_CONNECT


@contextmanager
def distributed(client: Any = None, *, timeout: float = PATIENCE) -> Iterator[Any]:
    """Fit forests, bagged learners and ``bag`` on a Dask cluster while the block lasts.

    For data in memory, the results have the same bits as without it.

    Parameters
    ----------
    client : dask.distributed.Client, cluster or str, optional
        A client, a cluster or a scheduler's address. By default, Dask's current client.
    timeout : float, default 30
        The seconds that a cluster may be without a running worker before a fit gives up.

    Yields
    ------
    dask.distributed.Client
        If it was opened here, it is closed when the block ends.

    Examples
    --------
    >>> import bagwood as bw
    >>> from dask.distributed import LocalCluster
    >>> here = {"host": "127.0.0.1", "dashboard_address": None}
    >>> with LocalCluster(n_workers=1, **here) as cluster, bw.distributed(cluster):
    ...     result = bw.bag([1, 2, 4, 8], "median", random_state=0)
    >>> result.estimate == bw.bag([1, 2, 4, 8], "median", random_state=0).estimate
    True
    """
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError(
            'Fitting on a cluster needs Dask. In a clone of bagwood, run: pip install ".[dask]"'
        ) from error
    from .workers import Cluster, current_client

    with ExitStack() as stack:
        if client is None and (client := current_client()) is None:
            raise ValueError(
                "There is no Dask client. Start one, as with dask.distributed.Client(), or pass "
                "a scheduler's address."
            )
        if not isinstance(client, Client):
            try:
                opened = Client(client, timeout=min(timeout, TO_CONNECT))
            except OSError as error:
                raise ConnectionError(
                    f"No Dask scheduler answers at {client}. Check the address and the port, and "
                    "that `dask scheduler` runs there."
                ) from error
            client = stack.enter_context(opened)
        cluster = Cluster(client, timeout)
        stack.enter_context(client.as_current())
        stack.enter_context(use_executor(cluster))
        yield client
