import pytest

from hosts import GATEWAY, Cluster, make_network
from kilohertz.storage import places
from servers import moto_server


@pytest.fixture(scope="session")
def lan_s3(tmp_path_factory):
    make_network()
    with moto_server(GATEWAY) as environment, pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        places._filesystem.cache_clear()
        yield environment


@pytest.fixture(scope="module")
def cluster(lan_s3, tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("hosts"), lan_s3)
    try:
        started.add_worker()
        started.add_worker()
        yield started
    finally:
        started.close()
