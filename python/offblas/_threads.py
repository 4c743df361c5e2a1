"""Shows the copy threads to threadpoolctl, if that is installed."""


def register() -> None:
    try:
        from threadpoolctl import LibController, register  # type: ignore[import-untyped]
    except ImportError:
        return

    class CopyThreads(LibController):  # type: ignore[misc]
        user_api = "blas"  # So a limit on BLAS holds for them too.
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
