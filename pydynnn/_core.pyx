# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, auto_pickle=False
"""The binding to the C core: lifetimes, shape checks, the GIL, and Python rows to C rows."""

include "binding/base.pxi"
include "binding/learner.pxi"
include "binding/lock.pxi"
include "binding/labels.pxi"
include "binding/encoder.pxi"
include "binding/model.pxi"
include "binding/batch.pxi"
include "binding/baselines.pxi"
include "binding/pool.pxi"
include "binding/tree.pxi"
include "binding/diversity.pxi"
include "binding/drift.pxi"
include "binding/network.pxi"
include "binding/trainers.pxi"
include "binding/scenario.pxi"
