from threadle import NoConfig, NodeType

NODE_TYPE = NodeType(
    "group", "A frame round nodes. A wire to it reaches its members.", NoConfig, None, is_frame=True
)
