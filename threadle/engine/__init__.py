"""The one executor: preflight, plan, scheduler, step policy, gates, budget and events."""
