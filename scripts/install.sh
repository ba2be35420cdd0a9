#!/usr/bin/env bash
# Sets up .venv for `run`, `test` or `benchmark`. Does nothing when that is up to date.
set -euo pipefail
cd "$(dirname "$0")/.."
purpose=$1
state=$({ cat setup.py requirements/*.txt scripts/install.sh; echo "${AMENT_PREFIX_PATH:-}"; } | cksum)
[ "$(cat ".venv/.ready-$purpose" 2>/dev/null)" != "$state" ] || exit 0

echo "Installing into .venv ..."
if [ ! -x .venv/bin/uv ]; then
    "${PYTHON:-python3}" -m venv ${AMENT_PREFIX_PATH:+--system-site-packages} .venv
    .venv/bin/python -m pip install --quiet --constraint requirements/development.txt uv
fi
# Bytecode halves the start-up of every node and command, and uv leaves it out unless asked.
install() { .venv/bin/uv pip install --quiet --compile-bytecode --python .venv/bin/python "$@"; }
has() { .venv/bin/python -c "import $1" 2>/dev/null; }
extras=$([ "$purpose" = run ] || echo "dask,test,dev")

if [ -n "${AMENT_PREFIX_PATH:-}" ]; then
    # The sourced ROS was built against the system's NumPy, so that version stays.
    numpy=$("${PYTHON:-python3}" -c "import numpy; print(numpy.__version__)")
    case $numpy in 1.21.*) numba="numba<0.58" ;; *) numba=numba ;; esac
    install --editable ".${extras:+[$extras]}" "numpy==$numpy" "$numba"
    if ! has "vision_msgs.msg, tf2_msgs.msg"; then
        echo "Building the missing message packages ..."
        install setuptools wheel "cmake<4" ninja
        PATH="$PWD/.venv/bin:$PATH" install --no-build-isolation ./interfaces
        libraries=$(echo "$PWD"/.venv/lib/python*/site-packages/ros_pedeval_interfaces.libs)
        printf 'export LD_LIBRARY_PATH=%q:"$LD_LIBRARY_PATH"\n' "$libraries" >>.venv/bin/activate
    fi
else
    install --constraint requirements/development.txt --editable ".[ros${extras:+,$extras}]"
    if has rclpy && ! has "vision_msgs.msg, tf2_msgs.msg"; then
        echo "Building vision_msgs and tf2_msgs ..."
        install ./interfaces
    fi
fi

if [ "$purpose" = test ] && ! command -v chromium >/dev/null; then
    if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq chromium >/dev/null
    else
        echo "No chromium on PATH: the report's browser test will be skipped."
    fi
fi
if [ "$purpose" = benchmark ]; then
    PYENV_VERSION=3.12 .venv/bin/uv venv --quiet --allow-existing --python 3.12 .venv-peers
    .venv/bin/uv pip install --quiet --python .venv-peers/bin/python -r requirements/peers.txt
fi
echo "$state" >".venv/.ready-$purpose"
