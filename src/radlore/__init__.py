"""Imaging AI for radiotherapy. For research; not a medical device.

Names load on first use, so that importing radlore does not wait for PyTorch or numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from radlore.core.version import __version__ as __version__

if TYPE_CHECKING:
    from radlore.core.cohort import Cohort as Cohort
    from radlore.core.errors import DataError as DataError
    from radlore.core.errors import DataWarning as DataWarning
    from radlore.core.estimate import Estimate as Estimate
    from radlore.core.grid import Grid as Grid
    from radlore.core.volume import Mask as Mask
    from radlore.core.volume import Volume as Volume
    from radlore.io.alignment import align as align
    from radlore.io.images import read_image as read_image
    from radlore.io.masks import read_mask as read_mask
    from radlore.io.tables import read_cohort as read_cohort
    from radlore.models.deep_profiler.model import DeepProfilerModel as DeepProfilerModel
    from radlore.models.deep_profiler.recipe import DeepProfiler as DeepProfiler
    from radlore.models.loading import load_model as load_model
    from radlore.models.nodes.model import NodeModel as NodeModel
    from radlore.models.nodes.recipe import NodeClassifier as NodeClassifier
    from radlore.runtime.cluster import cluster as cluster
    from radlore.runtime.progress import show_progress as show_progress
    from radlore.search.estimator import ImmuneSVM as ImmuneSVM
    from radlore.stats.evidence import evidential_reasoning as evidential_reasoning
    from radlore.workflows.cache import cache as cache
    from radlore.workflows.check import check as check
    from radlore.workflows.cohort_features import cohort_features as cohort_features
    from radlore.workflows.cohort_features import feature_stability as feature_stability
    from radlore.workflows.convert import convert as convert
    from radlore.workflows.demo import demo as demo
    from radlore.workflows.evaluate import evaluate as evaluate
    from radlore.workflows.explain import explain as explain
    from radlore.workflows.features import features as features
    from radlore.workflows.features import response_maps as response_maps
    from radlore.workflows.incidence import incidence as incidence
    from radlore.workflows.index import index as index
    from radlore.workflows.predict import predict as predict
    from radlore.workflows.settings import preset as preset
    from radlore.workflows.train import train as train

_HOMES = {
    "Cohort": "core.cohort",
    "DataError": "core.errors",
    "DataWarning": "core.errors",
    "DeepProfiler": "models.deep_profiler.recipe",
    "DeepProfilerModel": "models.deep_profiler.model",
    "Estimate": "core.estimate",
    "Grid": "core.grid",
    "ImmuneSVM": "search.estimator",
    "Mask": "core.volume",
    "NodeClassifier": "models.nodes.recipe",
    "NodeModel": "models.nodes.model",
    "Volume": "core.volume",
    "align": "io.alignment",
    "cache": "workflows.cache",
    "check": "workflows.check",
    "cluster": "runtime.cluster",
    "cohort_features": "workflows.cohort_features",
    "convert": "workflows.convert",
    "demo": "workflows.demo",
    "evaluate": "workflows.evaluate",
    "evidential_reasoning": "stats.evidence",
    "explain": "workflows.explain",
    "feature_stability": "workflows.cohort_features",
    "features": "workflows.features",
    "incidence": "workflows.incidence",
    "index": "workflows.index",
    "load_model": "models.loading",
    "predict": "workflows.predict",
    "preset": "workflows.settings",
    "read_cohort": "io.tables",
    "read_image": "io.images",
    "read_mask": "io.masks",
    "response_maps": "workflows.features",
    "show_progress": "runtime.progress",
    "train": "workflows.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'radlore' has no attribute {name!r}")
    return getattr(import_module(f"radlore.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
