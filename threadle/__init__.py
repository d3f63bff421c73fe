"""All that a plugin or a script may import.

Names load on first use, so that a command pays only for what it touches. `__init__.pyi` lists
them for type checkers; a test keeps the two alike.
"""

import importlib

__version__ = "0.1.0"

_MODULES = {
    "agents.agent_files": "agent_files",
    "agents.cli_provider": "CliProvider Launch StreamParser",
    "agents.contract": "Access AgentEvent AgentInfo AgentRequest Denied Emit Provider Said "
    "SessionKnown Spent ToolCalled Usage",
    "agents.failures": "call_failure no_answer",
    "agents.tool_rules": "READ_ONLY_GIT ToolRule",
    "agents.usage": "spent_so_far",
    "actions.check": "Finding check_target",
    "actions.subworkflows": "save_subworkflow use_subworkflow",
    "actions.calls": "AgentCall agent_calls",
    "cli.run_flags": "CHOICE_FLAGS PLACE_FLAGS option_fields",
    "services": "ProjectStates ServerClient ServerClients",
    "actions.forecast": "Forecast forecast",
    "agents.choice": "AgentChoice",
    "api": "resume resume_async run run_async",
    "app": "App",
    "cli.command": "DIRECTORY JSON PORT Command argument flag value",
    "engine.events": "Event JobChanged Log NodeState Spend SpendChanged",
    "engine.gates": "Answer Gate",
    "engine.options": "RunOptions",
    "engine.result": "RunFailed RunResult",
    "engine.setup": "Setup",
    "engine.step": "Step",
    "graph.value_types": "ValueType canonical compact_json length parse_json trim",
    "graph.values": "NL2 SEP Input Session Value",
    "nodes": "Port AgentSpec Keeps NodeType Variants Wires",
    "registry": "Registry",
    "errors": "FatalError Missing Refused SkipBranch StepError ThreadleError "
    "Busy Conflict NotFound Unconfirmed UnknownSession UsageError UsageLimit",
    "extensions": "CatalogEntry CommandEntry RunFacts RunOption Service SettingsSection "
    "FileSchema Route StepWrapper Tripwire Verdict Watcher",
    "hookspecs": "hookimpl",
    "process.piped": "Sink run_piped",
    "process.short": "capture",
    "process.spawning": "adopting_orphans",
    "engine.plan": "Stranger",
    "actions.running": "Frontend Started run_target",
    "store.files": "json_bytes locked private_folder write_atomically",
    "graph.json_file": "parse_json_file",
    "actions.backup": "BackupCategory BackupFile RESTORED_BY_DEFAULT make_backup",
    "actions.catalog": "bundled_target catalog_rows",
    "actions.config": "change_settings effective_settings",
    "actions.desk": "Desk Inventory Which",
    "actions.local_desk": "LocalDesk",
    "actions.detached": "DetachedJobs",
    "actions.editing": "confirm_graph create_graph delete_graph export_saved graph_version "
    "graph_versions import_document open_graph restore_version review_graph save_graph "
    "saved_target",
    "actions.folders": "Folder Folders change_folder create_folder delete_folder place_graph "
    "read_folders",
    "actions.inventory": "Listing take_inventory",
    "actions.restore": "restore_backup",
    "actions.schemas": "data_schema file_schema",
    "actions.targets": "Target find_target",
    "cli.commands.inventory": "PROVIDER_COLUMNS",
    "file_changes": "watch_folders",
    "engine.bell": "Bell",
    "graph.model": "Graph graph_from",
    "graph.wire_rules": "wire_rules",
    "json_schema": "schema_of",
    "routes": "InProject Ok detached_jobs project_directory",
    "store.journal.jobs": "Journal StoredEvent",
    "cli.keyboard": "ask_to_run",
    "structuring": "Above Between Matches NoConfig config json_keys structure suggest",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'threadle' has no attribute {name!r}")
    found = globals()[name] = getattr(importlib.import_module(f"threadle.{_HOMES[name]}"), name)
    return found


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
