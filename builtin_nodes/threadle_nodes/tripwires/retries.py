from typing import Annotated

from threadle import Above, config
from threadle_nodes.tripwires.threshold import threshold_mode


@config
class RetriesConfig:
    threshold_retries: Annotated[int, Above(0)] | None = None


TRIPWIRE = threshold_mode(
    "retries",
    RetriesConfig,
    lambda config: config.threshold_retries,
    lambda facts, _: facts.failures,
    "failures {} {} {}",
)
