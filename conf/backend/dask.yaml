# Dask: a new local cluster, or the scheduler at backend.address.
_target_: sim.study.backends.Dask
address: null
