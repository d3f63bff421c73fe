from threadle import Look, NodeType, config
from threadle.graph.node_type import Wires


@config
class NoteConfig:
    text: str = ""


NODE_TYPE = NodeType(
    "note",
    "A remark for the reader.",
    NoteConfig,
    None,
    wires=Wires(max_in=0, max_out=0),
    complete=lambda data: {"text": "", **data},
    look=Look("Note", "✎", "Layout", card=("text",), multiline=("text",)),
)
