"""Files in, batches out."""

import sys

from metacomp.core.moved import OldModules

sys.meta_path.append(OldModules())
