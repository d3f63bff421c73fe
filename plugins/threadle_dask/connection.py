"""All that is asked of Dask at home. It blocks, so a run calls it from threads.

Messages go through the scheduler, so this machine need not be able to reach the workers.
"""

from __future__ import annotations

import asyncio
import contextlib
import logging
import pickle
from typing import Any

import threadle
from threadle import Refused, ThreadleError
from threadle.errors import Missing
from threadle_dask.address import is_private
from threadle_dask.messages import Describe, ForJob, Trouble
from threadle_dask.relay import threadle_exchange

_CONNECT_S = 5.0
_CERTIFICATES = (
    "distributed.comm.tls.ca-file, .client.cert and .client.key in Dask's configuration "
    "(docs/cluster.md)"
)


class Silent(ThreadleError):
    """The scheduler or a worker gave no answer."""


class Unfit(ThreadleError):
    """A worker that answers, but cannot be used."""


class Connection:
    def __init__(self, address: str, patience_s: float) -> None:
        try:
            import distributed
        except ImportError:
            why = (
                "--cluster needs Dask. Install it beside threadle, with `pip install distributed` "
                "or `pipx inject threadle distributed`, or give `uv tool install` "
                "`--with distributed`."
            )
            raise Refused(Missing(why)) from None
        # It would print tracebacks for what we report in words.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        dask: Any = distributed
        self._patience_s = patience_s
        uses_tls = address.startswith("tls:")
        try:
            security = dask.Security(require_encryption=uses_tls)
            has_context = security.get_connection_args("client")["ssl_context"]
        except (OSError, ValueError) as error:
            raise Refused(f"cannot load the files named by {_CERTIFICATES}: {error}") from None
        if uses_tls and not has_context:
            raise Refused(Missing(f"{address} needs a certificate. Set {_CERTIFICATES}."))
        try:
            self._client = dask.Client(
                address,
                security=security,
                set_as_default=False,
                timeout=min(max(_CONNECT_S, patience_s / 3), patience_s),
            )
        except Exception as error:
            check = ", that it uses TLS, and that one authority signed its certificate and yours"
            raise Silent(
                f"the cluster at {address} does not answer ({_reason(error)}). Check that `dask "
                f"scheduler` runs there{check if uses_tls else ', without TLS'}."
            ) from None
        try:
            self._refuse_open_scheduler(address)
        except ThreadleError:
            self.close()
            raise

    def workers(self) -> dict[str, int]:
        """The workers, by address: how many threads each was started with."""
        return dict(self._ask_scheduler("ncores"))

    def _refuse_open_scheduler(self, address: str) -> None:
        """A bare `dask scheduler` answers on loopback, and to the whole network as well."""
        if not is_private(own := self._ask_scheduler("identity")["address"]):
            why = (
                f"the scheduler at {address} also listens on {own}, which is neither encrypted "
                "nor on loopback: anyone on the network could run code here and on the workers. "
                "Start it with `--host 127.0.0.1`, or with TLS (docs/cluster.md)."
            )
            raise Refused(Missing(why))

    def _ask_scheduler(self, what: str) -> Any:
        try:
            handler = getattr(self._client.scheduler, what)
            return self._client.sync(handler, callback_timeout=self._patience_s)
        except Exception as error:
            raise Silent(f"the scheduler does not answer: {_reason(error)}") from None

    def ask(self, worker: str, message: Describe | ForJob) -> Any:
        if not is_private(worker):
            raise Unfit("is neither encrypted nor on loopback. Start the cluster with TLS.")
        ours = threadle.__version__
        try:
            theirs, answer = self._client.run(
                *(threadle_exchange, ours, pickle.dumps(message, protocol=5)),
                workers=[worker],
                callback_timeout=self._patience_s,
            )[worker]
        except Exception as error:
            # The scheduler passes on only the repr of an error in unpickling the function.
            if str(error).startswith(("ModuleNotFoundError", "ImportError")):
                raise Unfit(
                    f"has no threadle ({error}). Install version {ours} there, and restart it."
                ) from None
            raise Silent(_reason(error)) from None
        if theirs != ours:
            raise Unfit(
                f"has threadle {theirs}, and this is {ours}. Install one version on both, and "
                "restart the worker."
            )
        if isinstance(found := pickle.loads(answer), Trouble):
            raise Silent(found.why)
        return found

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._client.close(timeout=1)


def _reason(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, TimeoutError | asyncio.CancelledError):
        return "it timed out"
    # Dask puts the repr of its connection before the reason.
    return str(error).rpartition(">: ")[2][:300] or type(error).__name__
