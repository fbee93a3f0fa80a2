"""`unmask ui`."""

import os
import signal
import tempfile
import time
import webbrowser
from contextlib import suppress
from functools import partial
from pathlib import Path

from hydra.utils import instantiate
from omegaconf import DictConfig

from unmask.cli.building import build_analyser, sample_configs
from unmask.errors import UnmaskError
from unmask.io.extras import package_folder
from unmask.io.ownership import require_writable
from unmask.pipeline import Unmasker
from unmask.ui.workbench import Workbench


def run(cfg: DictConfig) -> None:
    package_folder("gradio", "ui")
    configs, analyser = sample_configs(cfg), build_analyser(cfg)
    if not configs:
        raise UnmaskError("methods= must name a method")
    if not (isinstance(cfg.port, int) and 0 < cfg.port < 2**16):
        raise UnmaskError(f"port must be a whole number from 1 to 65535, not {cfg.port}")

    def build(method: DictConfig) -> Unmasker:
        return Unmasker(instantiate(method), analyser, cfg.grow, cfg.min_face)

    methods = {name: partial(build, config.method) for name, config in configs.items()}
    output = Path(cfg.output)  # each save claims a new folder in it
    require_writable(output)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Gradio keeps uploads in a folder that other users can read, for ever. This one is private, and goes on exit.
    with tempfile.TemporaryDirectory(prefix="unmask-ui-") as scratch:
        os.environ.update(GRADIO_TEMP_DIR=scratch, GRADIO_ANALYTICS_ENABLED="False")
        from unmask.ui.server import serving

        with serving(Workbench(methods, output), Path(scratch), cfg.port) as address, suppress(KeyboardInterrupt):
            print(f"Open {address}\nWhoever has this address can see your photos. Ctrl-C ends it.", flush=True)
            if cfg.browser:
                _open_in_browser(address, Path(scratch))
            while True:
                time.sleep(60)


def _open_in_browser(address: str, private: Path) -> None:
    """Through a file, since every user can read a browser's command line."""
    redirect = private / "open.html"
    redirect.write_text(f'<meta http-equiv="refresh" content="0;url={address}">')
    webbrowser.open(redirect.as_uri())
