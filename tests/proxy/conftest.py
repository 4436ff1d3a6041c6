import pytest

from proxy_process import Proxy


@pytest.fixture(scope="module")
def proxy(request, lab, tmp_path_factory):
    """A proxy for docs.test under the module's `SETTINGS`, unless the module has its own."""
    settings = request.module.SETTINGS
    with Proxy(lab, tmp_path_factory.mktemp("p"), ["docs.test"], **settings) as proxy:
        yield proxy
