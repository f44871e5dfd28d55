"""Settings for every test, doctest and notebook that pytest runs."""

import os

import pytest

os.environ["TQDM_DISABLE"] = "1"  # progress bars depend on timing, so nbval cannot compare them
for name in ("XNORM_STORE", "XNORM_SCHEDULER", "XNORM_DATA", "XNORM_MIRROR"):
    os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XNORM_CACHE", str(tmp_path_factory.mktemp("cache")))
