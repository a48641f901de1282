"""Takes the place of `rm_gallery.core.utils.logger` wherever we load a user's repository.

Importing RM-Gallery makes a ./log folder, which a confined worker may not, and starts two threads,
which would make every worker import the package again in place of forking. It also logs each prompt.
"""

import sys


def init_logger() -> None:
    from loguru import logger

    logger.remove()
    logger.add(lambda message: sys.stderr.write(message), level="WARNING")
