import re

import pytest

from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.service.admin.sign_in import Abilities
from northstar_pipeline.service.changes.settling import NextSteps
from northstar_pipeline.web.views.links import Links
from northstar_pipeline.web.views.messages import Reader, prose
from northstar_pipeline_tests.web.test_in_a_browser import press, see, visit  # noqa: F401 - a fixture

# What only someone at the server can do.
AT_THE_SERVER = {Remedy.INIT, Remedy.SERVE, Remedy.USE_PROJECT}
ON_THE_SAME_PAGE = {Remedy.ALLOW_LOSS, Remedy.CHOOSE_WAREHOUSE, Remedy.KEEP, Remedy.PREFIX, Remedy.READ_AS}


@pytest.fixture
def shown(chain):
    with chain.caller() as caller:
        yield lambda text, admin=True: prose(
            text, Reader(Links("default", ""), Abilities(admin, admin, False), NextSteps(caller))
        )


def test_each_remedy_leads_to_a_page_or_an_action(admin, shown):
    token = {
        "form_token": admin.open("/datasets/results.total").press("Build on this").form("Sign out").fields["form_token"]
    }
    subjects = {Remedy.SESSION: "1", Remedy.SOURCE_SETTINGS: "data", Remedy.NAME_TABLE: "data"}
    for remedy in set(Remedy) - AT_THE_SERVER - ON_THE_SAME_PAGE - {Remedy.SEE_HELD}:
        message = remedy(subjects.get(remedy, "processed.sales"), "x")
        way, address = re.search(r'(href|formaction)="([^"]+)"', shown(message)).groups()
        assert (admin.open(address) if way == "href" else admin.send(address, token)).status == 200, remedy
    assert shown("Run " + Remedy.INIT() + ".") == "Run <code>northstar init</code>."


def test_a_remedy_is_offered_only_to_those_who_may_take_it(shown):
    message = "Run " + Remedy.RUN() + ", or raise " + Remedy.LIMIT("memory") + "."
    assert shown(message, admin=False) == "Use Refresh all, or raise the setting limits.memory."
    assert ('formaction="/run"' in shown(message), 'href="/admin/settings"' in shown(message)) == (True, True)
    assert "<img" not in shown("<img> " + Remedy.SHOW('"><img>'))


def test_a_file_whose_name_spells_a_command_is_no_button(chain, admin):
    (chain.root / "data" / "`northstar run`.parquet").write_text("not Parquet")
    page = admin.open("/").press("Refresh all")
    assert "northstar run.parquet cannot be loaded" in page.text
    assert 'form="remedy"' not in page.html


@pytest.mark.servers
def test_a_stored_message_offers_its_repair_in_a_browser(chain, visit):  # noqa: F811
    chain.edit(
        "results.by_region", "SELECT region, sum(amount)::DOUBLE AS revenue FROM processed.sales GROUP BY 1", exits=1
    )
    page = visit(chain)
    page.goto("/datasets/results.total")
    assert "northstar repair" not in see(page, "Undo that upstream, or use Repair")
    page.locator('button[form="remedy"]').first.click()
    see(page, "Ready to apply")
    press(page, "Apply")
    see(page, "Applied results.total.")
