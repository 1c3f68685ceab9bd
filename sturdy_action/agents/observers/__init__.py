"""What a worker watches in its agent: the files that it reads, its secrets, and its requests to a model.

It runs in the user's interpreter, so it uses the standard library alone and works on Python 3.8.
"""

from .holdings import quoted_variables, watch_holdings
from .imports import after_import
from .reads import Reads
from .redirects import Redirects
