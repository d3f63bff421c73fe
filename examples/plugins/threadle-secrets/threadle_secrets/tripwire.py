from threadle import RunFacts, Tripwire, Value, Verdict
from threadle_secrets.scan import ScanConfig, scan, summary


async def evaluate(config: ScanConfig, facts: RunFacts, arrived: Value) -> Verdict:
    findings = scan(arrived.text or "", config.variables)
    return Verdict(bool(findings), summary(findings) or "no secret found")


TRIPWIRE = Tripwire("secrets", ScanConfig, evaluate)
