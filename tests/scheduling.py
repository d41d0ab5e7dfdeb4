"""The distribution of test files to xdist's workers."""

from xdist.scheduler import LoadFileScheduling

# The files that match the path prefixes of one group run on one worker, so that their setup runs
# once. Groups start in this order, and all other files follow.
GROUPS = {
    "jvm_and_databases": (
        "tests/ruleset/backends/",
        "tests/api/distributed/test_format2_outputs.py",
        "tests/api/distributed/test_spark_scoring.py",
    ),
    # These compile the Numba kernels, which later files load from the cache.
    "kernels": ("tests/induce/",),
    # Slow files with few tests, which xdist would start last.
    "docs": ("tests/docs/",),
    "dask": ("tests/api/distributed/test_dask.py",),
    "install": ("tests/install/",),
}


class GroupedFileScheduling(LoadFileScheduling):
    def _split_scope(self, nodeid):
        names = (name for name, prefixes in GROUPS.items() if nodeid.startswith(prefixes))
        return next(names, None) or super()._split_scope(nodeid)

    def _assign_work_unit(self, node):
        if name := next((name for name in GROUPS if name in self.workqueue), None):
            self.workqueue.move_to_end(name, last=False)
        super()._assign_work_unit(node)
