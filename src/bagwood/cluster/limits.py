"""How long a cluster is waited for, in seconds."""

PATIENCE = 30.0  # Without a running worker.
TO_CONNECT = 10.0
