"""Python imports this as it starts. It installs the hook, and then runs the module that it hides.

Any Python can parse this file, even one that is too old for the hook.
"""

import os
import sys

_folder = os.path.dirname(__file__)  # noqa: PTH120, as the program may have a pathlib of its own
if sys.version_info >= (3, 9) and "_laptime_capture" not in sys.modules:
    __import__("_laptime_capture.startup").startup.install(_folder)
sys.path[:] = [_entry for _entry in sys.path if _entry != _folder]

_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as _error:
    if getattr(_error, "name", "sitecustomize") != "sitecustomize":
        raise
    sys.modules["sitecustomize"] = _this
