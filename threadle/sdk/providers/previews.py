"""What a user is shown of an edit that an agent asks to make."""


def edit_preview(old: str, new: str) -> str:
    """The lines that go and those that come, marked as in a diff."""
    lines = [f"-{line}" for line in old.splitlines()] + [f"+{line}" for line in new.splitlines()]
    return "\n".join(lines)
