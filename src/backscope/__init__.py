"""A microscope and a doctor for backpropagation in small networks."""

import lazy_loader

from backscope import forking as _forking  # noqa: F401 - it must be there to hear of a fork

# The names are listed in __init__.pyi and imported on first use, so that `--help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
