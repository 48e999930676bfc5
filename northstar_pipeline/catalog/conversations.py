"""Alerts, messages, preparation sessions and plans that wait to be applied."""

import secrets
from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta
from typing import Any

from northstar_pipeline.catalog import tables
from northstar_pipeline.catalog.database import Store, columns_of
from northstar_pipeline.model.clock import now
from northstar_pipeline.model.conversations import Alert, Message, Session
from northstar_pipeline.model.plans import Plan

PLAN_LIFETIME = timedelta(days=1)

_alerts = tables.alerts


class Alerts(Store):
    def all(self) -> list[Alert]:
        return self._db.read_as(Alert, _alerts.select().order_by(_alerts.c.id))

    def open(self, dataset_id: int) -> list[Alert]:
        statement = _alerts.select().where(_alerts.c.dataset_id == dataset_id, _alerts.c.resolved_at.is_(None))
        return self._db.read_as(Alert, statement)

    def datasets_with_open(self) -> set[int]:
        return {row["dataset_id"] for row in self._db.read(_alerts.select().where(_alerts.c.resolved_at.is_(None)))}

    def add(self, alert: Alert) -> Alert:
        return replace(alert, id=self._db.insert(_alerts.insert().values(columns_of(alert))))

    def reword(self, alert: Alert, message: str) -> None:
        self._db.write(_alerts.update().where(_alerts.c.id == alert.id).values(message=message))

    def set_webhook_due(self, alert: Alert, due: str | None) -> None:
        self._db.write(_alerts.update().where(_alerts.c.id == alert.id).values(webhook_due=due))

    def webhook_due(self) -> list[Alert]:
        """Those that the webhook has yet to hear of, oldest first."""
        return self._db.read_as(
            Alert, _alerts.select().where(_alerts.c.webhook_due.is_not(None)).order_by(_alerts.c.id)
        )

    def resolve(self, alerts: Collection[Alert]) -> None:
        if alerts:
            self._db.write(_alerts.update().where(_alerts.c.id.in_([a.id for a in alerts])).values(resolved_at=now()))


class Messages(Store):
    def of(self, conversation: str) -> list[Message]:
        table = tables.messages
        return self._db.read_as(
            Message, table.select().where(table.c.conversation == conversation).order_by(table.c.id)
        )

    def post(self, conversation: str, message: Message) -> None:
        self._db.write(tables.messages.insert().values(conversation=conversation, **columns_of(message)))


class Sessions(Store):
    def open(self) -> list[Session]:
        table = tables.sessions
        return self._db.read_as(Session, table.select().where(~table.c.closed).order_by(table.c.id))

    def find(self, session_id: int) -> Session | None:
        found = self._db.read_as(Session, tables.sessions.select().where(tables.sessions.c.id == session_id))
        return next(iter(found), None)

    def add(self, session: Session) -> Session:
        return replace(session, id=self._db.insert(tables.sessions.insert().values(columns_of(session))))

    def update(self, session: Session, **changes: Any) -> Session:
        self._db.write(tables.sessions.update().where(tables.sessions.c.id == session.id).values(changes))
        return replace(session, **changes)

    def disown(self, owner: str) -> None:
        self._db.write(tables.sessions.update().where(tables.sessions.c.owner == owner).values(owner=""))


class Plans(Store):
    def save(self, plan: Plan, author: str) -> str:
        plan_id, table = secrets.token_hex(8), tables.plans
        self._db.write(table.delete().where(table.c.created_at < now() - PLAN_LIFETIME))
        self._db.write(table.insert().values(id=plan_id, author=author, created_at=now(), plan=plan))
        return plan_id

    def take(self, plan_id: str, author: str) -> Plan | None:
        """Return a saved plan to its author, and delete it, so that it is given out once."""
        table = tables.plans
        this = (table.c.id == plan_id, table.c.author == author, table.c.created_at >= now() - PLAN_LIFETIME)
        with self._db.transaction():
            rows = self._db.read(table.select().where(*this))
            self._db.write(table.delete().where(*this))
        return rows[0]["plan"] if rows else None
