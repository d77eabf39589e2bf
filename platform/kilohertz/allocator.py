"""glibc returns every large array to the kernel, and the page faults then slow NumPy by up to a third."""

import ctypes
import platform

MMAP_BYTES, TRIM_BYTES = 2**25, 2**29
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3

KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(MMAP_BYTES), "MALLOC_TRIM_THRESHOLD_": str(TRIM_BYTES)}


def keep_freed_memory() -> None:
    """For this process. New ones get the same from the environment `KEEP_FREED_MEMORY`."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, MMAP_BYTES)
        libc.mallopt(M_TRIM_THRESHOLD, TRIM_BYTES)
