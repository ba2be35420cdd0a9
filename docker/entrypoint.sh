#!/bin/bash
set -e
# shellcheck source=/dev/null
source /opt/pedeval/workspace/install/setup.bash
exec "$@"
