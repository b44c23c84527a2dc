"""Spectrum Bench: how far from its training data does a model keep working?

`__init__.pyi` lists the public names. Each is imported when first used, so that the command starts
quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
