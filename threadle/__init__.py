"""The names that a third-party plugin or a script may import. `__init__.pyi` is the list.

Names load on first use, so that a command pays only for what it touches.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
