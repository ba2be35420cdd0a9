# Shows the containers which board they are on. Docker hides /sys/firmware, so /sys is mounted again.
x-board: &board
  environment:
    PEDEVAL_BOARD_ROOT: /board
  volumes:
    - /sys:/board/sys:ro
    - /etc/nv_tegra_release:/board/etc/nv_tegra_release:ro
    - /etc/nvpmodel.conf:/board/etc/nvpmodel.conf:ro
    - /var/lib/nvpmodel:/board/var/lib/nvpmodel:ro

services:
  monitor: *board
  pedeval: *board
