import pytest
from argon2 import PasswordHasher, profiles

from northstar_pipeline.access import credentials
from northstar_pipeline_tests.support.company import company_at
from northstar_pipeline_tests.support.web import Visitor, web_app


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    """The same algorithm, without the cost that it is there for."""
    monkeypatch.setattr(credentials, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture
def app(chain):
    with web_app(chain) as made:
        yield made


@pytest.fixture
def admin(app):
    return Visitor(app).as_operator()


@pytest.fixture
def company(tmp_path, tmp_path_factory):
    return company_at(tmp_path / "company", tmp_path_factory)
