"""The thresholds that the doctor's parts share. One that a single check uses is in its file.

An error is a share of a constant answer's: for squared error, of the targets' variance.
"""

# What counts as healthy.
NEAR = 0.01  # an error this close to the best cannot be seen in a picture of the fit
NEAR_FOR_CLASSES = 0.03  # a classifier can always be made surer, to no purpose
NEAR_SHARE = 0.15  # and so much of the best error besides: good runs differ that much on noisy data
MOST_UNLEARNT = 0.3  # yet never more than this share of all that can be learnt
# Over the root of the number of rows, these give the doubt that few rows leave.
DOUBT = 1.5  # times the best error; a mean of squared normal errors has 1.4 as its deviation
LEAST_DOUBT = 0.2  # where the error lies between the rows, and can only be estimated
SURE = 1.5  # standard errors, which one or two wild rows cannot make up by themselves
LARGE = 0.1  # a training error that nothing excuses on data without noise
LARGE_UNSEEN = 0.3  # the same between its rows, where some error comes of their being few
TYPICAL = 0.75  # the quantile of the rows' errors that stands for an ordinary row

# What an experiment has to show, as a share of the way from the run's error to the best.
MOSTLY = 0.75
HALF = 0.5
PARTLY = 0.3

RELIABLE = 0.75  # the share of seeds on which a remedy has to end healthy
USUAL_STEPS = 2_000  # a run that no one would call long; assumed where the length is unknown

# Budgets, in estimated seconds of arithmetic. The clock is never read, so results repeat.
EXPERIMENT_SECONDS = 0.05
BASELINE_SECONDS = 0.05  # for each twin of a baseline network
TWIN_SECONDS = 0.15  # for each twin of the run itself
SEED_SECONDS = 0.25  # for each seed of a remedy
ADVICE_SECONDS = 3.0  # for the remedies that `diagnose` tries
REPAIR_SECONDS = 12.0
