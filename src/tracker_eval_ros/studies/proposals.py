"""Which parameters to try next, by Optuna's tree-structured Parzen estimator."""

import warnings

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

from tracker_eval_ros.studies.search_space import Range
from tracker_eval_ros.studies.trials import Goal, Trial


def _distribution(span: Range) -> BaseDistribution:
    if isinstance(span.low, float):
        return FloatDistribution(span.low, span.high, log=span.logarithmic)
    return IntDistribution(int(span.low), int(span.high))


def propose(
    trials: list[Trial], goal: Goal, ranges: dict[str, Range], count: int, seed: int
) -> list[Trial]:
    """The next trials. They follow from the arguments alone, so a resumed search is the same."""
    space = {name: _distribution(span) for name, span in ranges.items()}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
        state = int(np.random.SeedSequence([seed, len(trials)]).generate_state(1)[0])
        sampler = optuna.samplers.TPESampler(seed=state, multivariate=True, constant_liar=True)
    study = optuna.create_study(sampler=sampler, direction="minimize")
    # The sampler looks only at the order of values, so a rank can stand for goal and limits.
    for trial, rank in zip(trials, np.argsort(goal.ranking(trials)).tolist(), strict=True):
        tried = trial.parameters
        if all(span.low <= tried[name] <= span.high for name, span in ranges.items()):
            study.add_trial(optuna.create_trial(params=tried, distributions=space, value=rank))
    asked = [study.ask(space).params for _ in range(count)]
    return [Trial({name: span.tidy(each[name]) for name, span in ranges.items()}) for each in asked]
