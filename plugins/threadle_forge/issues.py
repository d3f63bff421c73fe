"""Reads issues, and holds a labelled one to the text that was approved."""

from __future__ import annotations

from datetime import datetime, timedelta

from threadle import App, Refused, private_folder, read_stored, write_stored
from threadle.engine.digests import digest
from threadle.sdk.forges import Issue, Labelled
from threadle_forge.api import Json
from threadle_forge.forge import Forge, author_of, comment_from, has_label
from threadle_forge.text import instructions, paragraphs, quoted, visible

# Putting a label on updates the issue, not always within the same second.
_SLACK = timedelta(seconds=2)


async def read_issue(forge: Forge, number: int) -> Issue:
    row = await _open_issue(forge, number)
    return await _with_comments(forge, row, row["title"], row.get("body"))


async def read_approved(app: App, forge: Forge, number: int, label: str) -> Issue:
    row = await _open_issue(forge, number)
    if not has_label(row, label):
        raise Refused(f'issue #{number} does not have the label "{label}"')
    return await _approved(app, forge, row, label, is_poll=False)


async def labelled(app: App, forge: Forge, label: str) -> Labelled:
    found = Labelled([], {})
    for row in await forge.open_issues(label):
        try:
            found.issues.append(await _approved(app, forge, row, label, is_poll=True))
        except Refused as refusal:
            found.refused[row["number"]] = str(refusal)
    return found


async def _open_issue(forge: Forge, number: int) -> Json:
    row = await forge.issue(number)
    if row.get("pull_request"):
        raise Refused(f"#{number} is a pull request, not an issue")
    if row["state"] != "open":
        raise Refused(f"issue #{number} is closed. Reopen it to have it worked on.")
    return row


async def _approved(app: App, forge: Forge, row: Json, label: str, *, is_poll: bool) -> Issue:
    """The title and the body are kept when the label is first seen, so a later edit is not read."""
    number, folder = row["number"], private_folder(app.plugin_folder("forge") / "approved")
    path = folder / f"{digest(row['html_url'], row['id'], label.lower())}.json"
    kept, as_listed = read_stored(path), digest(row)
    if is_poll and kept.get("asListed") == as_listed:
        return Issue(**kept["issue"])
    labelling = await forge.last_labelling(number, label)
    again = f'Someone with write access must read it, take the label "{label}" off, and put it on.'
    if not labelling or not await forge.can_write(labelling.by):
        who = (labelling and labelling.by) or "someone"
        raise Refused(f"issue #{number} was labelled by {who}, who has no write access. {again}")
    approval = str(labelling.id)
    if kept.get("issue", {}).get("approval") != approval:
        # Read anew: the label may have been put on since `row` was read. No forge's REST API says
        # when the body was edited, so any change counts.
        row = await forge.issue(number)
        has_changed = datetime.fromisoformat(row["updated_at"]) > labelling.at + _SLACK
        if has_changed and not await forge.can_write(author_of(row)):
            raise Refused(f"issue #{number} has changed since it was labelled. {again}")
        kept = {"title": row["title"], "body": row.get("body")}
    issue = await _with_comments(forge, row, kept["title"], kept["body"])
    issue = issue._replace(approval=approval)
    write_stored(path, {**kept, "asListed": as_listed, "issue": issue._asdict()})
    return issue


async def _with_comments(forge: Forge, row: Json, title: str, body: str | None) -> Issue:
    comments = (comment_from("comment", each) for each in await forge.comments(row["number"]))
    text = paragraphs(title, visible(body), *quoted(await instructions(forge, comments)))
    return Issue(row["number"], title, row["html_url"], text)
