"""Lets threadpoolctl, if installed, see and limit the threads with which offblas copies data."""


def register() -> None:
    try:
        from threadpoolctl import LibController, register  # type: ignore[import-untyped]
    except ImportError:
        return

    class CopyThreads(LibController):  # type: ignore[misc]
        # With this, threadpool_limits(user_api="blas") also limits the copy threads.
        user_api = "blas"
        internal_api = "offblas"
        filename_prefixes = ("liboffblas.so",)
        check_symbols = ("offblas_get_num_threads",)

        def get_num_threads(self) -> int:
            return int(self.dynlib.offblas_get_num_threads())

        def set_num_threads(self, num_threads: int) -> None:
            self.dynlib.offblas_set_num_threads(num_threads)

        def get_version(self) -> None:
            return None

    register(CopyThreads)
