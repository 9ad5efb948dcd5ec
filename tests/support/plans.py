"""A study's plan, for tests that redo its folds and shuffles by hand."""

from gpufs.study.material import Material
from gpufs.study.plan import Plan
from gpufs.study.settings import Settings


def plan_of(data, **keys):
    settings = Settings.parse(keys)
    return Plan.of(settings, Material.of(data, settings.steps))
