#!/usr/bin/env bash
# The tests again on Python 3.10, NumPy 1.21 and the Jazzy wheels: the nearest to JetPack 6.
set -euo pipefail
cd "$(dirname "$0")/.."
if [ -n "${AMENT_PREFIX_PATH:-}" ] || [ "$(uname -m)" != x86_64 ]; then
    echo "The Python 3.10 tests need x86_64 and no sourced ROS; not run."
    exit 0
fi
python=.venv-humble/bin/python
[ -x $python ] || PYENV_VERSION=3.10 .venv/bin/uv venv --quiet --python 3.10 .venv-humble
install() { .venv/bin/uv pip install --quiet --python $python "$@"; }
install --constraint requirements/humble.txt --editable ".[ros,test]"
$python -c "import vision_msgs.msg" 2>/dev/null || install ./interfaces
# Humble checks every message field that is set.
ROS_PYTHON_CHECK_FIELDS=1 $python -m pytest -n 2 --dist loadfile -m "not dev_tools"
