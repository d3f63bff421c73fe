from typing import Annotated

from threadle import Above, config
from threadle_nodes.tripwires.threshold import threshold_mode


@config
class SpendConfig:
    threshold_usd: Annotated[float, Above(0)] | None = None


TRIPWIRE = threshold_mode(
    "spend",
    SpendConfig,
    lambda config: config.threshold_usd,
    lambda facts, _: facts.spend_usd,
    "spend ${:.4f} {} ${:g}",
)
