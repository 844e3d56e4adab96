"""Where caches live."""

import os
from pathlib import Path

import platformdirs


def default_cache_dir() -> Path:
    return Path(os.environ.get("METACOMP_CACHE") or platformdirs.user_cache_dir("metacomp")).expanduser()
