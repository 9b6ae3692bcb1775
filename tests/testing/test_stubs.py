import pytest

from tsext.registry import HOSTS
from tsext.testing import stubs


@pytest.mark.parametrize("host", HOSTS)
def test_stubs_are_current(host):
    assert stubs.stub_path(host).read_text() == stubs.render(host), "Run `make stubs`."
