"""`unmask fit_niqe`."""

import sys
from collections.abc import Iterator
from pathlib import Path

from omegaconf import DictConfig
from tqdm import tqdm

from unmask.cli.building import claim_run
from unmask.conventions import Pixels
from unmask.errors import UnmaskError
from unmask.evaluation.niqe_face import FaceNiqe
from unmask.io.files import find_images
from unmask.io.images import read_pixels


def run(cfg: DictConfig) -> int:
    roots = [cfg.data.root] if isinstance(cfg.data.root, str) else cfg.data.root
    paths = []
    for root in roots:
        found = list(find_images(Path(root)).values())
        count = min(len(found), cfg.data.limit or len(found))
        paths += [found[i * len(found) // count] for i in range(count)]
    model_path, failures = Path(cfg.output, "model.npz"), []

    def readable_faces() -> Iterator[Pixels]:
        for path in tqdm(paths, "fitting", disable=None):
            try:
                yield read_pixels(path)
            except UnmaskError as error:
                failures.append(path)
                tqdm.write(str(error), file=sys.stderr)

    with claim_run(cfg, "fit_niqe", [model_path.name]) as claimed:
        model = FaceNiqe.fit(readable_faces())
        claimed.start(fresh=True)
        model.save(model_path)
    print(f"Fitted on {len(paths) - len(failures):,} faces. Pass it to `unmask report` as niqe_face_path={model_path}")
    return 1 if failures else 0
