"""Messages as they read on a page: each remedy is a link or a button, and what is between backticks is code."""

from dataclasses import dataclass
from urllib.parse import quote

from markupsafe import Markup, escape

from northstar_pipeline.model.remedies import Offer, Remedy, pieces_of
from northstar_pipeline.service.admin.sign_in import Abilities
from northstar_pipeline.service.changes.settling import NextSteps
from northstar_pipeline.web.views.links import Links


@dataclass(frozen=True)
class _Control:
    """`{}` stands for the remedy's subject. `posts` makes it a button, which may only preview or refresh.

    With no `path`, the control is on the page that shows the message.
    """

    label: str
    path: str | None
    posts: bool = False
    for_editors: bool = False
    for_admins: bool = False
    query: str = ""


_CONTROLS = {
    Remedy.LIST_DATASETS: _Control("the list", ""),
    Remedy.SHOW: _Control("{}", "datasets/{}"),
    Remedy.RUN: _Control("Refresh all", "run", posts=True, for_editors=True),
    Remedy.REBUILD: _Control("Refresh now", "datasets/{}", for_editors=True),
    Remedy.ACCEPT: _Control("Accept", "datasets/{}", for_editors=True),
    Remedy.RELOAD: _Control("Reload in full", "datasets/{}", for_editors=True),
    Remedy.SEE_HELD: _Control("the rows before and after", "datasets/{}/held"),
    Remedy.QUESTIONS: _Control("the open questions", "alerts"),
    Remedy.REPAIR: _Control("Repair", "datasets/{}/repair", posts=True, for_editors=True),
    Remedy.EDIT: _Control("its SQL tab", "datasets/{}/sql"),
    Remedy.CLEAN: _Control("Clean afresh", "datasets/{}/clean", posts=True, for_editors=True),
    Remedy.CLEAN_BY_RULES: _Control("Clean afresh by the rules", "datasets/{}/sql", for_editors=True),
    Remedy.ALLOW_LOSS: _Control("the boxes under the query", None),
    Remedy.PLAN: _Control("Review edits in sql/", "pending", posts=True, for_editors=True),
    Remedy.VERSIONS: _Control("its Versions tab", "datasets/{}/versions"),
    Remedy.HISTORY: _Control("its History tab", "datasets/{}/history"),
    Remedy.LAST_CHANGE: _Control("what changed", "datasets/{}/changes"),
    Remedy.TAGS: _Control("the tags", "tags"),
    Remedy.RULES: _Control("its alert rules", "datasets/{}/settings"),
    Remedy.DROP: _Control("Drop", "datasets/{}/settings", for_editors=True),
    Remedy.ALERTS: _Control("the Alerts page", "alerts"),
    Remedy.SESSION: _Control("the session", "sessions/{}"),
    Remedy.SOURCES: _Control("the Sources page", "sources"),
    Remedy.SOURCE_SETTINGS: _Control("the settings of the source {}", "sources/{}/settings", for_admins=True),
    Remedy.NAME_TABLE: _Control("give the table another name", "sources/{}/tables", for_admins=True),
    Remedy.ADD_WAREHOUSE: _Control("Connect a warehouse", "connect", for_admins=True, query="?use=warehouse"),
    Remedy.ADD_USER: _Control("the Users page", "admin/users", for_admins=True),
    Remedy.TOKENS: _Control("your tokens", "account"),
    Remedy.SHARE: _Control("the Shares page", "admin/shares", for_admins=True),
    Remedy.CHOOSE_WAREHOUSE: _Control("Choose the warehouse {} under the query", None),
    Remedy.LIMIT: _Control("the setting limits.{}", "admin/settings", for_admins=True),
    Remedy.AI_SETTINGS: _Control("in the admins' Settings", "admin/settings", for_admins=True),
    Remedy.SET_MODEL: _Control("the setting ai.model", "admin/settings", for_admins=True),
    Remedy.WEBHOOK: _Control("the webhook's URL", "admin/settings", for_admins=True),
    Remedy.PREFIX: _Control("when you connect it", None),
    Remedy.READ_AS: _Control("the field “Read as”", None),
    Remedy.KEEP: _Control("Keep the {}", None),
    Remedy.REPLICATE: _Control("Deliver to a warehouse", "datasets/{}/settings", for_admins=True),
    Remedy.TAKE_OVER: _Control("Take over", "admin/take-over", for_admins=True),
    Remedy.TAKE_OVER_TABLE: _Control("take over {}", "admin/take-over", for_admins=True, query="?name={}"),
    Remedy.CREATE: _Control("a new query", "new/sql", for_editors=True),
    Remedy.QUERY: _Control("the Query page", "query"),
    Remedy.API_SETTINGS: _Control("the source's settings", "sources", for_admins=True),
    Remedy.SOURCE_URL: _Control("the source's address", "sources", for_admins=True),
    Remedy.WAREHOUSE_URL: _Control("the warehouse's address", "sources", for_admins=True),
}
# Several commands share one page. A remedy with no control is for someone at the server, and is shown as code.
_CONTROLS |= {
    remedy: _CONTROLS[like]
    for like, remedies in {
        Remedy.LIST_DATASETS: [Remedy.SESSIONS],
        Remedy.RUN: [Remedy.RUN_AND_APPLY],
        Remedy.QUESTIONS: [Remedy.ANSWER],
        Remedy.REPAIR: [Remedy.REPAIR_OR_EDIT],
        Remedy.PLAN: [Remedy.APPLY],
        Remedy.VERSIONS: [Remedy.RESTORE],
        Remedy.HISTORY: [Remedy.ROLLBACK],
        Remedy.RULES: [Remedy.ADD_RULE],
        Remedy.SOURCES: [Remedy.ADD_FILES, Remedy.ADD_SOURCE, Remedy.REGISTER],
        Remedy.ADD_USER: [Remedy.CHANGE_USER],
        Remedy.SHARE: [Remedy.PROJECTS, Remedy.ADD_PROJECT],
    }.items()
    for remedy in remedies
}


@dataclass(frozen=True)
class Reader:
    """The signed-in user for whom a remedy is offered."""

    links: Links
    can: Abilities
    next_steps: NextSteps


def prose(text: str, reader: Reader | None = None) -> Markup:
    shown = Markup()
    for piece in pieces_of(text):
        if reader and isinstance(piece, Offer) and piece.remedy in _CONTROLS:
            shown = _leading_to_a_control(shown) + _control(piece, reader)
        else:
            shown += _with_code(str(piece))
    return shown


def _leading_to_a_control(before: Markup) -> Markup:
    """A command is run, but a link is used."""
    for verb, other in ((" run ", " use "), ("Run ", "Use ")):
        if before.endswith(verb):
            return before[: -len(verb)] + other
    return before


def _control(offer: Offer, reader: Reader) -> Markup:
    control, subject = _CONTROLS[offer.remedy], offer.subject
    if control is _CONTROLS[Remedy.REPAIR] and subject and not reader.next_steps.repair_can_help(subject):
        control = _CONTROLS[Remedy.EDIT]
    label = control.label.format(subject)
    is_allowed = reader.can.administer if control.for_admins else reader.can.edit or not control.for_editors
    if not is_allowed or control.path is None or ("{}" in control.path and not subject):
        return escape(label)
    parts = [part.format(subject) for part in control.path.split("/") if part]
    address = reader.links.dataset(*parts[1:]) if parts[:1] == ["datasets"] else reader.links.to(*parts)
    if control.posts:
        return Markup('<button class="link" form="remedy" formaction="{}">{}</button>').format(address, label)
    return Markup('<a href="{}">{}</a>').format(address + control.query.format(quote(subject)), label)


def _with_code(text: str) -> Markup:
    parts = text.split("`")
    if len(parts) % 2 == 0:
        return escape(text)
    return Markup().join(Markup("<code>{}</code>").format(part) if i % 2 else part for i, part in enumerate(parts))
