from threadle import NoConfig, NodeType

NODE_TYPE = NodeType("note", "A remark for the reader.", NoConfig, None)
