import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

REPO = Path(__file__).resolve().parents[1]
SHARED = REPO.parent / "shared"

# torchrun's rendezvous listens on every interface; a file store opens no port, and Gloo stays on loopback.
JOIN_THEN_RUN = """
import datetime, os, runpy, sys
import torch.distributed as dist
dist.init_process_group(
    "gloo", init_method=os.environ["TEST_STORE"], rank=int(os.environ["RANK"]), world_size=2,
    timeout=datetime.timedelta(seconds=120),
)
if sys.argv[1] == "-m":
    sys.argv = sys.argv[2:]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
else:
    sys.argv = sys.argv[1:]
    runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture(scope="session")
def analyser():
    from unmask.faces.finder import FaceAnalyser

    return FaceAnalyser()


@pytest.fixture(scope="session")
def faces(analyser):
    """The public-domain portraits, each as its pixels and landmarks."""
    from unmask.io.portraits import portraits

    pictures = list(portraits().values())
    return [(x, found[1].landmarks) for x, found in zip(pictures, analyser.main_faces(pictures), strict=True)]


@pytest.fixture(scope="session")
def masked(faces):
    """Those portraits in drawn masks."""
    from data_synth import draw_mask

    return [draw_mask(*face, np.random.default_rng(1), "surgical", "proper") for face in faces]


@pytest.fixture(scope="session")
def face_tree(tmp_path_factory, faces):
    """Four folders of three photos, with a table of their landmarks."""
    from unmask.io.images import write_png

    root, lines = tmp_path_factory.mktemp("tree") / "faces", []
    for number in range(12):
        (pixels, landmarks), name = faces[number // 3 % 2], f"p{number // 3}/{number}.png"
        write_png(root / name, (pixels * (1 - 0.03 * number)).astype(np.uint8))
        lines.append(",".join([name, *map(str, landmarks.ravel())]))
    (root / "landmarks.csv").write_text("\n".join(lines))
    return root


@pytest.fixture(scope="session")
def shared_data(tmp_path_factory):
    """The unpacked real faces. UNMASK_TEST_DATA names a copy that is unpacked already."""
    if unpacked := os.environ.get("UNMASK_TEST_DATA"):
        return Path(unpacked)
    if not (SHARED / "data/unpack").is_file():
        pytest.skip("needs the real faces in ../shared/data, or UNMASK_TEST_DATA")
    folder = tmp_path_factory.mktemp("shared_data")
    subprocess.run([sys.executable, SHARED / "data/unpack", folder], check=True)
    return folder


@pytest.fixture(scope="session")
def shared_weights():
    if not (SHARED / "weights").is_dir():
        pytest.skip("needs the third-party weights in ../shared/weights")
    return SHARED / "weights"


@pytest.fixture(scope="session")
def two_processes(tmp_path_factory):
    """`two_processes("-m", "unmask", "train", ...)` or `two_processes(script)`: a CompletedProcess for each rank."""

    def launch(*arguments, cwd=None, check=True, timeout=240):
        scratch = tmp_path_factory.mktemp("ranks")
        environment = os.environ | {
            "TEST_STORE": (scratch / "store").as_uri(),
            "WORLD_SIZE": "2",
            "LOCAL_WORLD_SIZE": "2",
            "MASTER_ADDR": "127.0.0.1",
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
            "OMP_NUM_THREADS": "1",
            "CUDA_VISIBLE_DEVICES": "",
            "PYTHONPATH": str(REPO),
        }
        command = [sys.executable, "-c", JOIN_THEN_RUN, *map(str, arguments)]
        ranks = []
        try:
            for rank in "01":
                # Files, not pipes: a rank blocked on a full pipe would stall the other.
                out, err = (tempfile.TemporaryFile("w+", dir=scratch) for _ in range(2))  # noqa: SIM115
                env = environment | {"RANK": rank, "LOCAL_RANK": rank}
                ranks.append((subprocess.Popen(command, cwd=cwd or scratch, env=env, stdout=out, stderr=err), out, err))
            results = []
            for process, out, err in ranks:
                status = process.wait(timeout)
                out.seek(0), err.seek(0)
                results.append(subprocess.CompletedProcess(arguments, status, out.read(), err.read()))
        finally:
            for process, out, err in ranks:
                process.kill(), out.close(), err.close()
        if check:
            assert [result.returncode for result in results] == [0, 0], "\n".join(r.stderr for r in results)
        return results

    return launch
