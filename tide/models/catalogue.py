"""Every generator in this folder, by the name that a profile's recipe gives it."""

import pkgutil
from functools import cache
from importlib import import_module

from tide import models
from tide.errors import TideError
from tide.models.base import Generator


@cache
def network_named(name: str) -> type[Generator]:
    """`compact-tide` is the class `CompactTide`, whichever file it is in."""
    for file in pkgutil.iter_modules(models.__path__):
        for title, found in vars(import_module(f"tide.models.{file.name}")).items():
            is_generator = isinstance(found, type) and issubclass(found, Generator)
            if is_generator and title.lower() == name.replace("-", ""):
                return found
    raise TideError(f"No network is called {name!r}.")
