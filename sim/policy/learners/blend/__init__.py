"""The default learner of `sim policy`: a blend of NW-LCB and other regressions, weighted by out-of-sample error."""
