"""The web app over HTTP without a browser: pages are read, and their own forms are filled in and sent."""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urlencode

from starlette.testclient import TestClient

from northstar_pipeline.service.admin import people
from northstar_pipeline.web.app import create_app
from northstar_pipeline.workspace.workspace import Workspace

CODE, PASSWORD, DAGSTER = "one-time-code", "a long password", "http://127.0.0.1:3000"
_INLINE = ("a", "span", "strong", "code", "time")


@contextmanager
def web_app(ws, port=8000, code=CODE):
    with Workspace(ws.root) as workspace:
        allowed = ["data.example.test"]
        yield create_app(
            workspace, host="127.0.0.1", port=port, allowed_hosts=allowed, dagster_url=DAGSTER, sign_in_code=code
        )
    log = ws.root / ".northstar" / "errors.log"
    assert not log.exists(), log.read_text()


def give_password(ws, name):
    with ws.caller() as caller:
        people.set_password(caller, name, PASSWORD)


class Visitor:
    """One browser's cookies. A request that starts background work returns the page that the work ends on."""

    def __init__(self, app, origin="http://localhost:8000"):
        self.http = TestClient(app, base_url=origin)

    def as_operator(self):
        self.open(f"/sign-in/{CODE}")
        return self

    def sign_in(self, name, password=PASSWORD):
        return self.open("/sign-in").press("Sign in", name=name, password=password)

    def open(self, address):
        return self._settled(self.http.get(address))

    def send(self, address, fields, files=None):
        return self._settled(self.http.post(address, data=fields, files=files))

    def _settled(self, response):
        while "data-progress=" in response.text:
            response = self.http.get(response.url)
        return Page(self, response)


@dataclass
class _Form:
    attributes: dict = field(default_factory=dict)
    fields: dict = field(default_factory=dict)
    buttons: dict = field(default_factory=dict)


class Page(HTMLParser):
    def __init__(self, visitor, response):
        super().__init__()
        self.status, self.path, self.html = response.status_code, response.url.path, response.text
        self.links, self.tags, self.forms, self.charts = [], set(), [], []
        self._visitor, self._words, self._open, self._select = visitor, [], None, None
        self._remedies, self._link_texts = {}, []
        self.feed(response.text if "html" in response.headers.get("content-type", "") else "")
        for form in self.forms:
            if form.attributes.get("id") == "remedy":
                form.buttons |= self._remedies
        self.text = " ".join("".join(self._words).split())

    def form(self, button):
        """The first with such a button."""
        found = [form for form in self.forms if button in form.buttons]
        assert found, f"No button {button!r} in: {self.text}"
        return found[0]

    def follow(self, words):
        """Opens the first link that reads so."""
        found = [address for address, text in self._link_texts if text.strip() == words]
        assert found, f"No link {words!r} in: {self.text}"
        return self._visitor.open(found[0])

    def offers(self, button):
        return any(button in form.buttons for form in self.forms)

    def press(self, button, files=None, **typed):
        form = self.form(button)
        if form.attributes.get("method") != "post":
            return self._visitor.open(
                f"{form.attributes['action'].partition('#')[0]}?{urlencode(form.fields | typed, doseq=True)}"
            )
        return self._visitor.send(form.buttons[button] or form.attributes["action"], form.fields | typed, files)

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        self.tags.add(tag)
        self._open = tag, given
        self._words.append("" if tag in _INLINE else " ")
        if tag == "a":
            self.links.append(given["href"])
        elif "data-series" in given:
            self.charts.append(json.loads(given["data-series"]))
        elif tag == "form":
            self.forms.append(_Form(given))
        elif tag == "select":
            self._select = given["name"]
            self._chosen = self.forms[-1].fields.setdefault(self._select, [])
            self._chosen.append(None)
        elif tag == "datalist":
            self._select = None
        elif tag == "option" and self._select and ("selected" in given or self._chosen[-1] is None):
            self._chosen[-1] = given["value"]
        elif tag == "input" and given.get("type") != "file" and (given.get("type") != "checkbox" or "checked" in given):
            owners = [form for form in self.forms if given.get("form") in (None, form.attributes.get("id"))]
            for owner in owners[-1:]:
                owner.fields.setdefault(given["name"], []).append(given.get("value", ""))

    def handle_endtag(self, tag):
        self._open = None
        self._words.append("" if tag in _INLINE else " ")

    def handle_data(self, data):
        self._words.append(data)
        match self._open:
            case "a", given:
                self._link_texts.append((given["href"], data))
            case "textarea", given:
                self.forms[-1].fields[given["name"]] = [data]
            case "button", given if given.get("type") != "button":
                if given.get("form") == "remedy":
                    self._remedies[data] = given["formaction"]
                else:
                    self.forms[-1].buttons[data] = given.get("formaction")
