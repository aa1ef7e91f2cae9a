"""s3://, against a server that these tests start on loopback, with dummy credentials."""

import gzip
import io
import json
import logging
import os

import boto3
import numpy as np
import polars as pl
import pytest
import s3fs
from distributed import Client, LocalCluster
from moto.server import ThreadedMotoServer

import assay
from assay import InputError
from assay.tables import limits
from assay.tables.formats import files, stores
from assay.tables.table import open_table

ROWS = pl.DataFrame({"truth": [1, 1, 0, 0] * 5, "pred": [1, 0, 0, 0] * 5, "x": range(20)})
OTHER = ROWS.head(4).with_columns(pred=1 - pl.col("truth"))


@pytest.fixture(scope="module")
def put():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    settings = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        s3fs.S3FileSystem.clear_instance_cache()
        client = boto3.client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="runs")

        def put_object(key, content):
            client.put_object(Bucket="runs", Key=key, Body=content)
            return f"s3://runs/{key}"

        yield put_object
    s3fs.S3FileSystem.clear_instance_cache()
    server.stop()


def parquet(frame, **options):
    frame.to_pandas().to_parquet(content := io.BytesIO(), **options)
    return content.getvalue()


def figures(data, **options):
    result = assay.evaluate(data, **options)
    return result.rows.used, result["accuracy"].value


def test_a_file(put):
    assert figures(put("one/a.csv.gz", gzip.compress(ROWS.write_csv().encode()))) == (20, 0.75)
    url = put("one/a.parquet", parquet(ROWS))
    assert figures(url) == (20, 0.75)
    assert open_table(url).read().frame.equals(ROWS)
    put("one/a.parquet", parquet(OTHER))
    assert figures(url) == (4, 0)


def test_partitions_globs_and_dask(put, monkeypatch):
    monkeypatch.setattr(limits, "PART_ROWS", 8)
    put("sites/site=north/0.parquet", parquet(ROWS, row_group_size=4))
    put("sites/site=south/0.csv", OTHER.write_csv())
    put("sites/site=west/0.parquet", parquet(ROWS.clear()))
    put("sites/_SUCCESS", b"")
    put("sites/", b"")
    table = open_table("s3://runs/sites/")
    assert len(table.parts) == 3 + 2
    assert "'_SUCCESS'" in table.notes[1]
    assert figures("s3://runs/sites/*/*.parquet") == (20, 0.75)
    cluster = LocalCluster(
        n_workers=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        for scheduler in (None, client):
            result = assay.evaluate("s3://runs/sites", by="site", scheduler=scheduler)
            assert [result[f"accuracy[site={s}]"].value for s in ("north", "south")] == [0.75, 0]


def test_replaced_rows_of_a_delta_table_are_not_read(put):
    put("delta/old.parquet", parquet(ROWS))
    put("delta/new.parquet", parquet(OTHER))
    old, new = {"path": "old.parquet"}, {"path": "new.parquet"}
    for version, actions in enumerate([[{"add": old}], [{"add": new}, {"remove": old}]]):
        put(f"delta/_delta_log/{version:020}.json", "\n".join(map(json.dumps, actions)))
    assert figures("s3://runs/delta") == figures("s3://runs/delta/*.parquet") == (4, 0)


def test_only_some_of_an_object_is_fetched_at_once(put, monkeypatch):
    draw, fetched = np.random.default_rng(0), []
    wide = pl.DataFrame({"truth": [1, 0] * 15_000, "pred": 1, "unused": draw.random(30_000)})
    text, columnar = (
        wide.write_csv().encode(),
        parquet(wide, data_page_size=1 << 13, use_dictionary=False),
    )
    fetch = stores._Ranges.readinto

    def counting(self, buffer):
        fetched.append(fetch(self, buffer))
        return fetched[-1]

    monkeypatch.setattr(stores._Ranges, "readinto", counting)
    monkeypatch.setattr(files, "_REMOTE_BUFFER", 1 << 14)
    monkeypatch.setattr(limits, "CHUNK_BYTES", 1 << 17)
    monkeypatch.setattr("assay.tables.formats.parquet._PAGE_BYTES", 1 << 14)
    assert figures(put("wide.csv", text)) == (30_000, 0.5)
    assert 0 < max(fetched) < len(text) / 4
    fetched.clear()
    assert figures(put("wide.parquet", columnar)) == (30_000, 0.5)
    assert 0 < max(fetched) < len(columnar) / 4


def test_what_is_not_there_is_named(put):
    for url in ("s3://runs/absent.csv", "s3://runs/absent/*.csv", "s3://absent/a.csv"):
        with pytest.raises(InputError, match=r"no file|Cannot read"):
            open_table(url)
    with pytest.raises(InputError, match="as Parquet"):
        open_table(put("cut.parquet", parquet(ROWS)[:-20]))


@pytest.mark.parametrize(("scheme", "extra"), [("s3", "s3"), ("gs", "gcs"), ("abfss", "azure")])
def test_a_missing_package_names_its_extra(monkeypatch, scheme, extra):
    monkeypatch.setattr(stores, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=rf"pip install .*\[{extra}\]"):
        open_table(f"{scheme}://runs/a.csv")
