"""The ``metacomp`` command, run from a clone."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # With the repository root on the path, our `kernels` would hide Hugging Face's.
    sys.path[0] = str(Path(__file__).resolve().parent / ".dev")

    from metacomp.experiments.cli import main

    sys.exit(main())
