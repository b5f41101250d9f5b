"""When freed memory goes back to the system."""

import ctypes
import platform

TRIM_THRESHOLD, MMAP_MAX = -1, -4  # from glibc's malloc.h


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, and each step then pays to map them again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(MMAP_MAX, 0)
        libc.mallopt(TRIM_THRESHOLD, -1)


def return_freed_memory() -> None:
    """glibc keeps small blocks, so a worker would hold the most that any of its jobs had used."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
