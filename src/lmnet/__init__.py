"""Local model networks: smooth blends of a few local linear models.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that `import lmnet`
and `lmnet --help` are quick.
"""

import lazy_loader

from lmnet.version import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
