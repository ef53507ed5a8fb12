"""Whether the inputs tell anything about the targets."""

import numpy as np

from backscope.arrays import Floats
from backscope.doctor.standard import Standard

_GAIN = 3.0  # times the error that one row has to give: luck gains that much once in a hundred
_PLAIN_GAIN = 0.6  # of a constant's error, which is believed however few the rows
_SURE = 3.3  # standard errors of a rank correlation; several baselines each have a go


def has_signal(standard: Standard) -> bool:
    """Whether anything gains over a constant, or at least puts the rows in the right order."""
    errors = standard.baselines.constant.unseen[0]
    if not errors.any():
        return True  # the targets are constant, and that can be learnt
    rows = errors.sum() ** 2 / (errors**2).sum()  # fewer than all, where a few hold the error
    gain = 1 - min(standard.best.error, standard.own.error)
    return bool(gain > min(_GAIN / rows, _PLAIN_GAIN) or tells_of(standard).any())


def tells_of(standard: Standard) -> Floats:
    """For each output, whether some baseline's unseen answers rise with its targets."""
    targets = _ranks(standard.yardstick.targets)
    answers = [each.outputs for each in standard.baselines.every if each.outputs is not None]
    z = np.max([(_ranks(each) * targets).sum(axis=0) for each in answers], axis=0)
    return np.asarray(z / np.sqrt(len(targets)) > np.sqrt(_SURE**2 + 2 * np.log(targets.shape[1])))


def _ranks(values: Floats) -> Floats:
    """Of each column, standardised."""
    from scipy.stats import rankdata  # it is slow to import, and seldom needed

    ranks = rankdata(values, axis=0)
    return np.asarray((ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-9))
