import logging

import pytest
from distributed import Client, LocalCluster


def cluster():
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    )


@pytest.fixture(scope="package")
def client():
    with cluster() as running, Client(running, set_as_default=False) as connected:
        yield connected
