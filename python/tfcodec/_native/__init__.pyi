# The stub of the native module, in one file for each folder of `src/py/`.

from ._columns import *  # noqa: F403
from ._cost import *  # noqa: F403
from ._files import *  # noqa: F403
from ._formats import *  # noqa: F403
from ._messages import *  # noqa: F403
from ._profile import *  # noqa: F403
