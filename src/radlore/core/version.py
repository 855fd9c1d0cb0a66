import time

__version__ = "0.1.0"

# No part of radlore is imported before this one.
IMPORTED_AT = time.time()
