"""A row keeps its label and its weight, whatever Dask does to the frame."""

import dask
import dask.dataframe as dd
import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from support import close, same

FEATURES = ["a", "b"]
ROWS = 600
RNG = np.random.default_rng(0)
KIND = RNG.integers(0, 2, ROWS)
TABLE = pd.DataFrame(
    {
        "id": RNG.permutation(ROWS),
        "group": RNG.integers(0, 40, ROWS),
        "a": RNG.normal(2 * KIND),
        "b": RNG.normal(-KIND),
        "k": KIND,
        "w": RNG.uniform(1, 3, ROWS),
        "unused": 0.0,
    }
)
LEFT, RIGHT = ["id", "group", "a", "b", "unused"], ["id", "k", "w"]
GROUPS = pd.DataFrame({"group": np.arange(40)[::-1], "size": 1})
MODEL = hp.QDA().fit(TABLE[FEATURES], TABLE["k"])

OPERATIONS = {
    "nothing": lambda t: t,
    "merge": lambda t: t[LEFT].merge(t[RIGHT].repartition(npartitions=3), on="id", broadcast=False),
    "broadcast merge": lambda t: t[LEFT].merge(t[RIGHT].repartition(npartitions=2), on="id", broadcast=True),
    "merge with one partition": lambda t: dd.from_pandas(GROUPS, 1).merge(t, on="group"),
    "merge and filter": lambda t: t[LEFT].merge(t[RIGHT], on="id").query("a > 0 and w < 2.5"),
    "shuffle": lambda t: t.shuffle("group"),
    "set_index": lambda t: t.set_index("group"),
    "sort_values": lambda t: t.sort_values("group"),
    "filter": lambda t: t[t["id"] > 200],
    "repartition": lambda t: t.shuffle("group").repartition(npartitions=2),
    "sample": lambda t: t[[*FEATURES, "k", "w"]].sample(frac=0.5, random_state=0),
    "drop_duplicates": lambda t: dd.concat([t, t]).drop_duplicates("id"),
}
each_operation = pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)


@pytest.fixture(scope="module")
def client():
    """Workers in this process, which start at once. It is the default scheduler only where a test says so."""
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(autouse=True)
def threads_and_disk():
    """What Dask does without a cluster."""
    with dask.config.set({"scheduler": "threads", "num_workers": 4, "dataframe.shuffle.method": "disk"}):
        yield


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Enough files that Dask joins more of them for one column than for two."""
    folder = tmp_path_factory.mktemp("parquet")
    for index, rows in enumerate(np.array_split(np.arange(ROWS), 10)):
        TABLE.iloc[rows].to_parquet(folder / f"part{index}.parquet", index=False)
    return folder


@pytest.fixture(params=["memory", "parquet"])
def source(request, files):
    return dd.from_pandas(TABLE, 4) if request.param == "memory" else dd.read_parquet(files)


def check_fit(X, y, weights, table):
    model = hp.QDA().fit(X, y, weights)
    expected = hp.QDA().fit(table[FEATURES], table["k"], None if weights is None else table["w"])
    close(model.means_, expected.means_)
    close(model.covariances_, expected.covariances_)


def check_fit_or_refusal(X, y, weights, table):
    try:
        check_fit(X, y, weights, table)
    except ValueError as error:
        assert "cannot be paired" in str(error)


@each_operation
def test_columns_of_one_frame(operation, source):
    t = operation(source)
    table = t.compute()
    check_fit(t[FEATURES], t["k"], t["w"], table)
    close(MODEL.score(t[FEATURES], t["k"], t["w"]), MODEL.score(table, table["k"], table["w"]))


def test_every_reduction(source):
    t = OPERATIONS["merge"](source)
    X, y, w = t[FEATURES], t["k"], t["w"]
    expected = hp.LDA().fit(TABLE[FEATURES], TABLE["k"], TABLE["w"])
    close(hp.LDA().partial_fit(X, y, sample_weight=w).coef_, expected.coef_)
    close(hp.ClassMoments().update(X, y, w).means, expected.means_)
    close(hp.covariance(X, sample_weight=w), hp.covariance(TABLE[FEATURES], sample_weight=TABLE["w"]))
    # Columns that are computed, or cut anew, still come from the one merge.
    check_fit(X - X.mean() + X.mean(), y.astype("category"), w * 2 / 2, TABLE)
    check_fit(X.repartition(npartitions=2), y, w, TABLE)


@each_operation
def test_arrays_of_a_frame(operation):
    t = operation(dd.from_pandas(TABLE, 4))
    table = t.compute()
    # Dask may sort each array into other partitions, and so put ties in another order.
    is_sort = operation in (OPERATIONS["set_index"], OPERATIONS["sort_values"])
    check = check_fit_or_refusal if is_sort else check_fit
    check(t[FEATURES].to_dask_array(lengths=True), t["k"].values, t["w"], table)
    check(t[FEATURES], t["k"].to_dask_array(), None, table)
    check(
        t[FEATURES].repartition(npartitions=1).values, t["k"].repartition(npartitions=1).values, None, table
    )


@each_operation
def test_what_is_paired_by_position_is_right_or_refused(operation, files):
    t = operation(dd.read_parquet(files))
    table = t.compute()
    check_fit_or_refusal(t[FEATURES].values, t["k"].values, None, table)
    check_fit_or_refusal(t[FEATURES], table["k"].to_numpy(), None, table)
    check_fit_or_refusal(t[FEATURES].values, table["k"], None, table)


def test_columns_of_one_array(source):
    values = OPERATIONS["merge"](source)[[*FEATURES, "k", "w"]].values
    check_fit(values[:, :2], values[:, 2], values[:, 3], TABLE)


@pytest.mark.parametrize("filesystem", ["fsspec", "arrow"])
def test_many_parquet_files(files, filesystem):
    t = dd.read_parquet(files, filesystem=filesystem)
    table = t.compute()
    check_fit(t[FEATURES], t["k"], t["w"], table)
    check_fit(t[FEATURES], table["k"].to_numpy(), t["w"], table)
    check_fit(t[FEATURES].values, t["k"], table["w"], table)
    check_fit(t[FEATURES], dd.read_parquet(files, filesystem=filesystem, columns=["k"])["k"], None, table)


def test_columns_that_are_not_used_are_not_read(files, monkeypatch):
    t = dd.read_parquet(files).shuffle("group")
    engine, columns_read = dd.io.parquet.arrow.ArrowDatasetEngine, set()
    read = engine.read_partition

    def recording(cls, fs, pieces, columns, *others, **options):
        columns_read.update(columns)
        return read(fs, pieces, columns, *others, **options)

    monkeypatch.setattr(engine, "read_partition", classmethod(recording))
    check_fit(t[FEATURES], t["k"], None, TABLE)
    assert columns_read == {*FEATURES, "k", "group"}


def test_labels_in_memory_need_a_certain_order(source):
    by_id = TABLE.sort_values("id")
    for t in (source.set_index("id"), source.sort_values("id")):
        check_fit(t[FEATURES], by_id["k"].to_numpy(), by_id["w"], TABLE)
    for name in ("merge", "shuffle", "sort_values"):
        t = OPERATIONS[name](source)
        with pytest.raises(ValueError, match=r"X and y cannot be paired.*one Dask frame.*persist"):
            hp.QDA().fit(t[FEATURES], t["k"].compute())
        with pytest.raises(ValueError, match="X and sample_weight cannot be paired"):
            hp.QDA().fit(t[FEATURES], t["k"], t["w"].compute())
        t = t.persist()
        check_fit(t[FEATURES].values, t["k"].compute(), t["w"].values, TABLE)


def test_rows_that_were_shuffled_without_their_labels_are_refused(source):
    with pytest.raises(ValueError, match="cannot be paired"):
        hp.QDA().fit(source.shuffle("group")[FEATURES], source["k"])


def test_a_merge_of_partitions_that_are_cut_by_size():
    t = OPERATIONS["merge with one partition"](dd.from_pandas(TABLE, 5).repartition(partition_size="6kB"))
    check_fit(t[FEATURES], t["k"], t["w"], TABLE)
    check_fit_or_refusal(t[FEATURES].values, t["k"].values, None, TABLE)
    check_fit_or_refusal(t[FEATURES], t.compute()["k"], None, TABLE)


def test_labels_with_nulls_are_cut_as_they_are():
    labels = pd.Series(2**62 + KIND, dtype="Int64").mask(TABLE["id"] < 9)
    for y in (labels, dd.from_pandas(labels, 3)):
        model = hp.LDA().fit(dd.from_pandas(TABLE[FEATURES], 4).values, y, unlabeled=np.nan)
        assert model.classes_.tolist() == [2**62, 2**62 + 1]


def test_frames_that_are_cut_in_other_places():
    def cut_at(table, *rows):
        pieces = np.split(np.arange(ROWS), rows)
        return dd.from_map(table.take, pieces, meta=table[:0])

    check_fit(
        cut_at(TABLE[FEATURES], 0, 100, 100), cut_at(TABLE["k"], 7, 7, 400), cut_at(TABLE["w"], 600), TABLE
    )
    with pytest.raises(ValueError, match=r"\(599,\).*\(600,\)"):
        hp.QDA().fit(cut_at(TABLE[FEATURES], 100), dd.from_pandas(TABLE["k"][1:], 2))


def test_lazy_results_line_up(source):
    t = OPERATIONS["merge"](source)
    table = t.assign(answer=MODEL.predict(t[FEATURES])).compute()
    same(table["answer"].to_numpy(), MODEL.predict(table))
    assert MODEL.score(t[FEATURES], MODEL.predict(t[FEATURES])) == 1
    expected = MODEL.classify(TABLE)
    for X in (t[FEATURES], t[FEATURES].values):
        result = MODEL.classify(X)
        distance = result.distance.compute()
        order, expected_order = distance.argsort(), expected.distance.argsort()
        same(result.index.compute()[order], expected.index[expected_order])
        same(result.probability.compute()[order], expected.probability[expected_order])


@pytest.mark.parametrize("method", ["tasks", "p2p"])
def test_on_a_cluster(client, method, files):
    with client.as_current(), dask.config.set({"scheduler": client, "dataframe.shuffle.method": method}):
        for name in ("merge", "shuffle", "set_index"):
            t = OPERATIONS[name](dd.read_parquet(files))
            check_fit(t[FEATURES], t["k"], t["w"], TABLE)
            check_fit_or_refusal(t[FEATURES].values, t["k"].values, None, TABLE)
        t = OPERATIONS["merge"](dd.from_pandas(TABLE, 4))
        check_fit(t[FEATURES].values, t["k"], t["w"].values, TABLE)
        with pytest.raises(ValueError, match="cannot be paired"):
            hp.QDA().fit(t[FEATURES], TABLE["k"])
        t = t.persist()
        check_fit(t[FEATURES].values, t["k"].compute(), t["w"], TABLE)
