import json
import threading
import types

import pytest

from unmask import parallel
from unmask.errors import UnmaskError
from unmask.parallel import Shards, make_accelerator, prefetch_map


@pytest.mark.parametrize("workers", [0, 1, 3])
def test_prefetch_keeps_order_and_stays_near_the_consumer(workers):
    drawn = []
    items = (drawn.append(n) or n for n in range(50))
    for n, square in enumerate(prefetch_map(lambda x: x * x, items, workers, ahead=4)):
        assert square == n * n
        assert len(drawn) <= n + 5
    assert n == 49


def test_prefetch_keeps_order_when_later_items_finish_first():
    second_done = threading.Event()

    def work(n):
        second_done.set() if n else second_done.wait(10)
        return n

    assert list(prefetch_map(work, [0, 1], 2, 2)) == [0, 1]


def test_prefetch_raises_at_the_failed_item():
    results = prefetch_map(lambda x: 1 / x, [1, 0, 2], 2, 2)
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_one_process_has_everything():
    shards = Shards()
    assert (shards.mine("abc"), shards.gather(1), shards.on_main(lambda: 2)) == (["a", "b", "c"], [1], 2)


def test_an_unsynchronised_launch_is_refused(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr("accelerate.Accelerator", lambda **_: types.SimpleNamespace(num_processes=1))
    with pytest.raises(UnmaskError, match="unsynchronised"):
        make_accelerator()


def test_objects_go_over_gloo_where_there_is_a_gpu(monkeypatch):
    backends = []
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    stand_ins = {"is_nccl_available": lambda: True, "get_world_size": lambda: 2, "get_rank": lambda: 1}
    for name, function in (stand_ins | {"init_process_group": lambda x, **_: backends.append(x)}).items():
        monkeypatch.setattr(f"torch.distributed.{name}", function)
    monkeypatch.setattr(parallel, "_join", parallel._join.__wrapped__)
    assert Shards().rank == 1 and backends == ["cpu:gloo,cuda:nccl"]


SCRIPT = """
import json, pathlib, torch
from unmask.errors import UnmaskError
from unmask.io.files import find_images
from unmask.parallel import Shards, make_accelerator
shards = Shards()
try:
    shards.on_main(lambda: find_images(pathlib.Path("absent")))
except UnmaskError as error:
    message = str(error)
total = make_accelerator().reduce(torch.tensor(shards.rank + 1)).item()
print(json.dumps([shards.gather(shards.mine(range(5))), shards.on_main(lambda: shards.rank), message, total]))
"""


def test_two_processes_share_work_results_and_errors(two_processes, tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    for rank in two_processes(tmp_path / "script.py"):
        assert json.loads(rank.stdout.splitlines()[-1]) == [
            [[0, 2, 4], [1, 3]],
            0,
            "there is no file or folder absent",
            3,
        ]
