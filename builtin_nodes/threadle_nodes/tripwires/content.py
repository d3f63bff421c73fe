from typing import Annotated

from threadle import Between, RunFacts, Tripwire, Value, Verdict, config
from threadle.graph.value_types import js_trim, utf16_length


@config
class ContentConfig:
    min_chars: Annotated[int, Between(0)] | None = None
    pattern: str | None = None
    trip_on_match: bool = False


def _pattern_problem(config: ContentConfig) -> str | None:
    from threadle_nodes import js_regex

    why = config.pattern and js_regex.problem(config.pattern)
    return f"the pattern /{config.pattern}/ is invalid, so it always trips: {why}" if why else None


async def evaluate(config: ContentConfig, facts: RunFacts, arrived: Value) -> Verdict:
    from threadle_nodes import js_regex

    text, pattern = arrived.text or "", config.pattern
    size = utf16_length(js_trim(text))
    if config.min_chars is not None and size < config.min_chars:
        return Verdict(True, f"content {size} chars < min {config.min_chars}")
    if pattern and js_regex.problem(pattern):
        return Verdict(True, f"invalid pattern /{pattern}/")
    if pattern and await js_regex.search(pattern, text) == config.trip_on_match:
        how = "matched" if config.trip_on_match else "did not match"
        return Verdict(True, f"content {how} /{pattern}/")
    if config.min_chars is None and not pattern and not size:
        return Verdict(True, "content empty")
    return Verdict(False, "content ok")


TRIPWIRE = Tripwire("content", ContentConfig, evaluate, _pattern_problem)
