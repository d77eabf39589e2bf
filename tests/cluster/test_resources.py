import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kilohertz import InputError
from kilohertz.cluster.resources import allot
from kilohertz.config.site import NodeGroup, Site

LAPTOP = [NodeGroup(nodes=1, cpus=2)]
CLOUD = [NodeGroup(nodes=1, cpus=0), NodeGroup(nodes=64, cpus=16), NodeGroup(nodes=4, cpus=8, gpus=1)]


@pytest.mark.parametrize(
    ("groups", "site", "fits", "large", "expected"),
    [
        (LAPTOP, {}, 1, False, (2, 0, 1)),
        (LAPTOP, {}, 5, False, (0.4, 0, 5)),
        (LAPTOP, {}, 175, False, (1, 0, 2)),
        (LAPTOP, {"workers_per_fit": 2}, 5, False, (1, 0, 1)),
        (CLOUD, {}, 175, False, (1, 0.125, 32)),
        (CLOUD, {}, 5, True, (8, 1, 4)),
        (CLOUD, {"workers_per_fit": 2}, 5, True, (8, 1, 2)),
        (CLOUD, {"gpus_per_fit": 0}, 1, True, (16, 0, 64)),  # no more than one node has
        (CLOUD, {"gpus_per_fit": 0, "cpus": 10}, 175, False, (1, 0, 10)),
    ],
)
def test_each_worker_gets_its_share(groups, site, fits, large, expected):
    given = allot(groups, Site(**site), fits, large=large)
    assert (given.need.cpus, given.need.gpus, given.concurrent_fits) == expected


@pytest.mark.parametrize(
    ("groups", "site"),
    [
        (LAPTOP, {"cpus": 3}),
        (LAPTOP, {"gpus_per_fit": 1}),
        (LAPTOP, {"workers_per_fit": 3}),
        (CLOUD, {"cpus_per_fit": 17, "gpus_per_fit": 0}),
        (CLOUD, {"workers_per_fit": 5}),
        (CLOUD, {"gpus_per_fit": 1.5}),
    ],
)
def test_what_no_node_can_give_is_refused(groups, site):
    with pytest.raises(InputError):
        allot(groups, Site(**site), 1, large=False)


@settings(derandomize=True)
@given(st.integers(1, 9), st.integers(1, 64), st.integers(0, 4), st.integers(1, 400), st.booleans())
def test_the_defaults_always_fit_the_cluster(nodes, cpus, gpus, fits, large):
    given = allot([NodeGroup(nodes=nodes, cpus=cpus, gpus=gpus)], Site(), fits, large=large)
    on_a_node = -(-given.concurrent_fits // nodes)
    assert on_a_node >= 1 and bool(given.need.gpus) == bool(gpus)
    assert on_a_node * given.need.cpus <= cpus + 1e-6 and on_a_node * given.need.gpus <= gpus
