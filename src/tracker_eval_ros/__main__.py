"""`python -m tracker_eval_ros` is `pedeval`."""

import sys

from tracker_eval_ros.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
