from northstar_pipeline_tests.refresh.test_webhook import webhook  # noqa: F401 - a fixture
from northstar_pipeline_tests.support.web import PASSWORD, Visitor, give_password
from northstar_pipeline_tests.support.workspace import sales


def upload(visitor, name, content="a,b\n1,2\n", source="data", **fields):
    return visitor.open(f"/sources/{source}").press("Upload and load", [("files", (name, content))], **fields)


def test_commas_separate_teams_and_spaces_do_not(app, admin):
    page = admin.open("/admin/users").press("Add user", name="Ana", teams="Sales Team, HR Team", password=PASSWORD)
    page.press("Save", role="editor")
    ana = Visitor(app)
    ana.sign_in("ANA")
    assert "HR Team Sales Team" in ana.open("/account").text
    assert "HR Team Ana" in admin.open("/admin/teams").text


def test_a_user_is_added_given_a_dataset_and_removed(app, admin):
    page = admin.open("/admin/users").press("Add user", name="vi", teams="sales", password="short")
    assert "at least 10 characters" in page.text
    assert "No users yet" in page.text
    page = page.press("Add user", password=PASSWORD)
    viewer = Visitor(app)
    assert "Nothing here for you yet" in viewer.sign_in("vi").text

    settings = admin.open("/datasets/results.total/settings").press("Give access", team="sales")
    assert "sales vi results.total" in admin.open("/admin/teams").text
    assert "20200.00" in viewer.open("/datasets/results.total").text
    settings.press("Revoke")
    assert viewer.open("/datasets/results.total").status == 404

    page.press("Save", role="editor")
    assert viewer.open("/").offers("Refresh all")
    page.press("Remove")
    assert viewer.open("/").path == "/sign-in"
    log = admin.open("/admin/audit").text
    assert all(entry in log for entry in ("Add user vi", "Grant results.total", "Change user vi", "Remove user vi"))


def test_a_dataset_is_shared_with_another_project(admin):
    page = admin.open("/admin/shares").press("Add project", name="ads").press("Share", dataset="results.total")
    assert "ads reads results.total as shared.total" in page.text
    preview = admin.open("/projects/ads/new/sql").press("Preview", name="copy", sql="FROM shared.total")
    assert "20200.00" in preview.text
    assert preview.press("Apply").path == "/projects/ads/datasets/results.copy"
    assert "/datasets/results.total/lineage" in admin.open("/projects/ads/datasets/results.copy/lineage").links
    assert "Nothing is shared" in page.press("Withdraw").text


def test_an_uploaded_file_becomes_tables(chain, admin):
    admin.open("/sources").press("Add source", name="inbox")
    page = upload(admin, "C:\\Exports\\Returns.csv", sales(3), "inbox")
    assert "Uploaded Returns.csv. Built 2 datasets." in page.text
    assert chain.rows("SELECT sum(amount) FROM processed.returns") == [["3004.50"]]


def test_a_dropped_table_comes_back_when_its_file_is_uploaded_again(chain, admin):
    assert "Not everything was built" in upload(admin, "late.csv", "a,b\n1,2\n1,2,3\n").text
    admin.open("/datasets/raw.late/settings").press("Drop…").press("Apply, and break processed.late")
    assert "raw.late" not in chain.statuses()
    upload(admin, "late.csv", overwrite="1")
    assert chain.rows("SELECT a + b FROM processed.late") == [[3]]


def test_a_file_is_replaced_only_on_request(chain, admin):
    assert "has a file sales.csv already" in upload(admin, "sales.csv", sales(21)).text
    assert (chain.data / "sales.csv").read_text() == sales()
    upload(admin, "../sales.csv", sales(21), overwrite="1")
    assert chain.rows("SELECT count(*) FROM processed.sales") == [[21]]


def test_a_refused_upload_leaves_nothing(chain, admin):
    assert "cannot be a file's name" in upload(admin, ".hidden.csv").text
    assert "not a kind of file" in upload(admin, "a.exe").text
    assert "empty" in upload(admin, "a.csv", "").text
    assert [path.name for path in chain.data.iterdir()] == ["sales.csv"]


def test_only_admins_upload(chain, app):
    chain("user", "add", "ed", "--role", "editor", "--team", "sales")
    chain("grant", "raw.sales", "--team", "sales")
    give_password(chain, "ed")
    editor = Visitor(app)
    fields = editor.sign_in("ed").form("Sign out").fields
    assert not editor.open("/sources/data").offers("Upload and load")
    assert editor.send("/sources/data/upload", fields, [("files", ("a.csv", "a\n1\n"))]).status == 403
    assert not (chain.data / "a.csv").exists()


def test_an_admin_is_asked_before_lowering_their_own_role_and_the_last_one_cannot(chain, app):
    boss = Visitor(app)
    chain("user", "add", "boss", "--role", "admin")
    give_password(chain, "boss")
    boss.sign_in("boss")
    users = boss.open("/admin/users")
    assert "You are the last admin" in users.press("Save", role="editor").text
    assert "You are the last admin" in users.press("Save", role="editor", confirmed="1").text
    assert "You are the last admin" in users.press("Remove").text
    chain("user", "add", "deputy", "--role", "admin")
    give_password(chain, "deputy")
    asked = users.press("Save", role="editor")
    assert ("Give up your admin role?" in asked.text, boss.open("/admin/users").status) == (True, 200)
    assert "Your role is now editor" in asked.press("Give it up").text
    assert boss.open("/admin/users").status == 403


def test_settings_are_saved_together_or_not_at_all(chain, admin):
    path = chain.root / "northstar.toml"
    before = path.read_text()
    for wrong, cause in (("lots", "takes a number"), ("1.5", "cleaning.max_lost")):
        page = admin.open("/admin/settings").press(
            "Save settings", **{"limits.memory": "2GiB", "cleaning.max_lost": wrong}
        )
        assert (cause in page.text, path.read_text()) == (True, before)
    page = page.press("Save settings", **{"cleaning.max_lost": "0.05"})
    assert "Saved limits.memory, cleaning.max_lost." in page.text
    assert page.press("Save settings", **{"limits.memory": ""}).form("Save settings").fields["limits.memory"] == [
        "1GiB"
    ]
    assert "max_lost = 0.05" in path.read_text()


def test_the_webhook_is_stored_as_a_secret_and_hears_alerts_until_it_is_removed(chain, admin, webhook):  # noqa: F811
    page = admin.open("/admin/settings")
    assert "Paste the webhook's whole URL" in page.press("Save the webhook", secret="hooks.example.com").text
    page = page.press("Save the webhook", secret=f"{webhook.url}/private-path")
    shown = page.html + admin.open("/admin/audit").html + (chain.root / "northstar.toml").read_text()
    assert ("One is set" in page.text, "private-path" in shown) == (True, False)
    chain.write("broken.parquet", "not Parquet")
    admin.open("/").press("Refresh all")
    assert [post["dataset"] for post in webhook.posts] == ["raw.broken"]
    assert "None is set" in page.press("Remove").text
    assert "private-path" not in (chain.root / ".northstar" / "secrets.json").read_text()
