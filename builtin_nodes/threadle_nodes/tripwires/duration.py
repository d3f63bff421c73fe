from typing import Annotated

from threadle import Above, config
from threadle_nodes.tripwires.threshold import threshold_mode


@config
class DurationConfig:
    threshold_ms: Annotated[int, Above(0)] | None = None


TRIPWIRE = threshold_mode(
    "duration",
    DurationConfig,
    lambda config: config.threshold_ms and config.threshold_ms / 1000,
    lambda facts, _: facts.elapsed_ms / 1000,
    "duration {:.1f}s {} {:.1f}s",
)
