"""Sweeps on other processes."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster

import exactnet as en

DOMAIN = en.Interval(1.99, 34)


class LosingOneWorker:
    """Kills a worker of the cluster once it is running a part of the sweep."""

    def __init__(self, client, marker):
        self.executor, self.marker = client.get_executor(), marker

    def submit(self, work, part):
        marker = self.marker

        def run():
            try:
                open(marker, "x").close()
            except FileExistsError:
                return work(part)
            os.kill(os.getpid(), signal.SIGKILL)

        return self.executor.submit(run)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_cluster_that_loses_a_worker_gives_the_local_result(tmp_path):
    kernel, tanh = en.Activation.capture(np.tanh, "float32"), en.Activation("tanh", "float32")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        remote = en.audit(kernel, tanh, DOMAIN, executor=LosingOneWorker(client, tmp_path / "lost"))
        counted = en.count_separating_points(tanh, DOMAIN, executor=client.get_executor())
        listed = en.separating_points(tanh, DOMAIN, executor=client.get_executor())
    assert (tmp_path / "lost").exists()
    local = en.audit(kernel, tanh, DOMAIN)
    assert (str(remote), remote._cells) == (str(local), local._cells)
    assert counted == en.count_separating_points(tanh, DOMAIN)
    np.testing.assert_array_equal(listed, en.separating_points(tanh, DOMAIN))
    assert len(listed) == counted.count > 0


def test_a_captured_function_has_the_separating_points_of_a_plain_scan():
    fmt, domain = en.Format("float32"), en.Interval(7.9, 8.1)
    x = fmt.values(7.8, 8.2)
    y = np.floor(x * 1000)
    points = x[1:-1][y[2:] != y[:-2]]
    kernel = en.Activation.capture(lambda x: np.floor(x * 1000), fmt)
    with ThreadPoolExecutor(2) as pool:
        found = en.separating_points(kernel, domain, executor=pool)
    np.testing.assert_array_equal(
        found, points[(points >= np.float64(7.9)) & (points <= np.float64(8.1))]
    )
