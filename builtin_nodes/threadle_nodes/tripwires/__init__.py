"""The built-in tripwire modes, one to a module."""

from collections.abc import Iterable

from threadle import Tripwire, hookimpl


@hookimpl
def threadle_tripwires() -> Iterable[Tripwire]:
    from threadle_nodes.tripwires import content, duration, retries, spend, tokens

    return [module.TRIPWIRE for module in (spend, tokens, duration, content, retries)]
