from typing import Annotated

from threadle import Above, RunFacts, Value, config
from threadle.graph.value_types import utf16_length
from threadle_nodes.tripwires.threshold import threshold_mode


@config
class TokensConfig:
    threshold_tokens: Annotated[int, Above(0)] | None = None


def _tokens(facts: RunFacts, arrived: Value) -> int:
    if arrived.session and arrived.session.tokens:
        return arrived.session.tokens
    return (utf16_length(arrived.text or "") + 3) // 4


TRIPWIRE = threshold_mode(
    "tokens",
    TokensConfig,
    lambda config: config.threshold_tokens,
    _tokens,
    "tokens {} {} {}",
)
