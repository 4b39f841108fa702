import pytest

from tests.io.models import zoo


@pytest.fixture(scope="session")
def models():
    return zoo.fit_models()


@pytest.fixture(scope="session")
def new_rows():
    return zoo.make_table(70, seed=1)[0]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.bagwood"
