"""The constants of what is Assay's own in its statistics, each with its reason.

Those chosen by simulation say what they were chosen for. docs/error-rates.md has the rates.
"""

# An interval counts this much of the phantom, and a gate all of it. With no error seen, it is the
# least for which a 95% interval reaches as far as the 95% one-sided bound (3.0 / n).
INTERVAL_PART = 0.7

# Once the worst-case phantom has faded, it is still this many errors of the typical size. One is
# Korn and Graubard's bound; clusters' errors and rows' ranks are more skewed than a binomial's,
# and these keep false passes near 5% from 10 clusters and from 25 positives.
TYPICAL_ERRORS_OF_CLUSTERS = 4 / 3
TYPICAL_ERRORS_OF_RANKS = 5 / 3

# With fewer cases of a class than this, the phantom of a ranking fades more slowly, in proportion.
# It keeps false passes near 5% for an AUC of 0.95 on 25 positives.
CASES_TO_FADE_FULLY = 60

# A loss has no worst case, so its phantom is this many times the largest seen: the expected ratio
# of the largest two in a Pareto tail of index 3.5.
BEYOND_THE_LARGEST = 1.4
# That phantom is halved once this many units decide the variance, and is soon gone after. It also
# fades in proportion from this many units on, since ever less of the tail can be missing.
WITNESSES_TO_HALVE, UNITS_TO_FADE = 4, 200
# The samples that flatter a loss also understate its skew, so a margin gains this many standard
# errors for each unit of skew, beyond Johnson's correction. Together these three keep false passes
# near 5% for squared and log-normal errors, within about 10 points of the bootstrap-t's power.
UNSEEN_SKEW = 1.0

# Tails are heavy where fewer units than this decide the variance, and under this share of them all.
# The squares of normal errors, which the bound holds for, are at about 1 in 15. A higher
# count withheld good passes on house prices and prevented no false ones.
FEW_WITNESSES, FEW_WITNESSES_SHARE = 4.5, 1 / 35
# Up to this many, such tails get a warning, but a bound holds too often to withhold its pass.
WITNESSES_TO_WARN = 40
# Among fewer rows than this, errors rare enough to be missing can still undo a narrow lead.
ROWS_TO_TRUST_A_LEAD = 500
# A pass on heavy tails stands only with this many times the usual margin to spare.
HEAVY_TAIL_MARGINS = 3

# Where few heavy units decide and they differ from the light ones, a heavier one still is likely
# missing. This many times the margin keeps false passes near 5% for log-normal sizes.
UNEVEN_WIDENING = 2.4
FEW_HEAVY_UNITS, FEW_HEAVY_UNITS_SHARE = 20, 1 / 3

# The Bayesian bootstrap's variance is short by about this many rows' worth: of the whole table, or
# for an average over classes, of a typical class.
BOOTSTRAP_SHORTFALL = 4
# Redraws show about a third of the bias of an average over classes of ten rows. An upper bound
# allows for this many times what they show, and a lower bound only for that.
TRUE_TO_REDRAWN_BIAS = 3.5
# An average over classes of one row each gets this many more phantoms, and none for large classes.
PHANTOMS_OF_THIN_CLASSES = 6
# A class that is predicted but absent from this many rows is taken not to occur.
ROWS_TO_RULE_OUT_A_CLASS = 500
# Past that, as many absent labels may occur as there are labels with up to this many cases.
CASES_OF_A_RARE_LABEL = 2
# The bias of an average over labels of few rows is about this many times what the jackknife shows.
TRUE_TO_JACKKNIFED_BIAS = 1.5

# DeLong's test is normal from this many cases of the scarcer class, and Student's t below.
CASES_FOR_NORMAL = 30

# Two models often agree on every label where they make fewer errors than this, so they are not then
# taken to be one model.
SHARED_ERRORS = 3

# Cross-fitted metrics get intervals as if for this many thresholds, since the one that is used is
# not quite any fold's. It lifts recall's coverage at the best F1 from 89% on 25 positives.
CROSS_FIT_CANDIDATES = 3

# The risks of seeing errors run together where they do not. Over a few large groups such a false
# alarm costs a pass, and over time only a little width.
GROUP_RISK, TIME_RISK = 0.01, 0.05
# Carlstein's length of block is the best for estimating a variance, but leaves it too small by
# enough to add to the false passes. These kept them under 5% for AR(1) errors of up to 0.9.
BLOCK_STRETCH, FEWEST_BLOCKS = 1.5, 8

# A sequential bound is tightest near eight times these, and within a quarter of that from a tenth
# of them to a thousand times as many.
SEQUENTIAL_ROWS, SEQUENTIAL_CLUSTERS = 100, 10

# At a lower base rate each negative row stands for many, so this much of one is taken to have gone
# as badly as it could, unseen. At 0.1, average precision at a base rate of 1% falsely passed 17%.
UNSEEN_ALARM = 0.4

# A bin's noise adds nothing to the calibration error once its true gap is large. That gap is taken
# to be the one seen less this many standard errors, which keeps false fails under 5%.
CLEAR_GAP = 1.5
# Subgroups that share clusters get credit for no more correlation than this, since part of each
# margin is for cases that were not seen.
MOST_PAIRING_CREDIT = 0.8

# New scores are unlike a rule's own where this share of them lies elsewhere, beyond chance at this
# risk, at any base rate whose odds are within this factor. Less is ordinary drift.
UNLIKE_SHARE, UNLIKE_RISK, BASE_RATE_LEEWAY = 0.2, 0.001, 10

# A run of periods is tested in full where a rough score reaches this part of the alarm's level, and
# then only so many of the runs that end in one period. The rough score ignores skew and clusters.
SCREEN_PART, RUNS_TESTED = 0.7, 3
# A last period with under this part of the usual rows may be looked at again as it fills, so it
# takes only this part of the risk. That holds the rate for daily looks at weeks.
FULL_PERIOD, RISK_WHILE_FILLING = 0.9, 0.1
# The part of the false alarms that is spent on a model that is worse from its first period.
RISK_FROM_THE_START = 0.2
# Outputs are watched where this share of a period's labels is pending. A shift in one counts from
# this many standard deviations, or this part of a share: half of Cohen's small effect.
PENDING_TO_WATCH, LEAST_DRIFT = 0.1, 0.1

# The chance that the rows asked for will settle a requirement.
POWER = 0.8
