import sysconfig

import pytest

from unmask.errors import UnmaskError
from unmask.io.extras import require

THIS = sysconfig.get_python_version()


@pytest.mark.parametrize(
    ("comparison", "message"),
    [("==", "run pip install 'absent>=2'$"), ("<", f"no build for Python {THIS}, so use an earlier one")],
)
def test_an_extra_is_advised_only_on_a_python_that_can_install_it(monkeypatch, comparison, message):
    declared = [
        "always>=1",
        f"here>=1; python_version == '{THIS}'",
        "other>=1; extra == 'other'",
        f"absent>=2; python_version {comparison} '{THIS}' and extra == 'mine'",
    ]
    monkeypatch.setattr("importlib.metadata.requires", lambda _: declared)
    with pytest.raises(UnmaskError, match=message):
        require("absent", "mine")
