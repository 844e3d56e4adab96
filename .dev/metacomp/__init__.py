"""Makes the repository root importable as ``metacomp`` in a clone or an editable install."""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parents[2])]
