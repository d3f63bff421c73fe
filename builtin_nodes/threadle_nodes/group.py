from threadle import NodeType, config


@config
class GroupConfig:
    graph_id: str | None = None
    """The saved graph that its members come from."""
    graph_file: str | None = None
    """The file that its members come from, relative to this one."""
    collapsed: bool = False


NODE_TYPE = NodeType(
    "group",
    "A frame round nodes. A wire to it reaches its members.",
    GroupConfig,
    None,
    is_frame=True,
)
