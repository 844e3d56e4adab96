"""Classes that have moved since a release named them in a `_target_`. Their first paths keep working."""

import pkgutil
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# The path in the first release, and the path today.
MOVED_CLASSES = {
    "metacomp.datamodules.cogs.Cogs": "metacomp.datamodules.datasets.cogs.Cogs",
    "metacomp.datamodules.cogs.CogsFolder": "metacomp.datamodules.datasets.cogs.CogsFolder",
    "metacomp.datamodules.files.Files": "metacomp.datamodules.datasets.files.Files",
    "metacomp.datamodules.geoquery.GeoQuery": "metacomp.datamodules.datasets.geoquery.GeoQuery",
    "metacomp.datamodules.scan.Scan": "metacomp.datamodules.datasets.scan.Scan",
    "metacomp.datamodules.translation.FairseqFolder": "metacomp.datamodules.datasets.translation.FairseqFolder",
    "metacomp.datamodules.translation.Multi30k": "metacomp.datamodules.datasets.translation.Multi30k",
    "metacomp.datamodules.geca.Augmentation": "metacomp.datamodules.augment.base.Augmenter",
    "metacomp.datamodules.geca.Geca": "metacomp.datamodules.augment.geca.Geca",
    "metacomp.datamodules.noise.Noise": "metacomp.datamodules.batching.noise.Noise",
    "metacomp.datamodules.noise.SeqMix": "metacomp.datamodules.batching.noise.SeqMix",
    "metacomp.datamodules.noise.SwitchOut": "metacomp.datamodules.batching.noise.SwitchOut",
    "metacomp.datamodules.noise.WordDrop": "metacomp.datamodules.batching.noise.WordDrop",
}

_FIRST_PATHS = {today: first for first, today in MOVED_CLASSES.items()}
_OLD_MODULES = {first.rpartition(".")[0] for first in MOVED_CLASSES}


def first_path(path: str) -> str:
    """The path by which stored runs and caches know a class, wherever it lives today."""
    return _FIRST_PATHS.get(path, path)


class OldModules(MetaPathFinder, Loader):
    """Lets `import` find a module that is gone, filled with the classes that it held."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _OLD_MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        for first, today in MOVED_CLASSES.items():
            module_name, _, class_name = first.rpartition(".")
            if module_name == module.__name__:
                setattr(module, class_name, pkgutil.resolve_name(today))
