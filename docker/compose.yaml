# From the repository's root, after `mkdir -p results`:
#   docker compose -f docker/compose.yaml up --build           # track and monitor on the robot
#   docker compose -f docker/compose.yaml run --rm pedeval pedeval demo --out results/demo
# On a Jetson, add `-f docker/compose.jetson.yaml`.
name: pedeval

x-common: &common
  image: tracker_eval_ros:${DISTRO:-humble}
  build:
    context: ..
    dockerfile: docker/Dockerfile
    args:
      DISTRO: ${DISTRO:-humble}
  # Fast DDS's shared memory works only between processes of one user: that of the robot's nodes.
  user: ${ROBOT_USER:-1000:1000}
  init: true
  stop_grace_period: 75s  # the monitor writes its report
  volumes:
    - kernels:/cache
    - &results
      type: bind
      source: ${RESULTS:-../results}
      target: /work/results
      bind:
        create_host_path: false  # Docker would make it root's

x-on-the-robot: &on-the-robot
  <<: *common
  network_mode: host
  ipc: host
  restart: unless-stopped
  environment:
    ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-0}

services:
  track:
    <<: *on-the-robot
    command:
      - ros2
      - launch
      - tracker_eval_ros
      - track.launch.py
      - tracker:=${TRACKER:-pedreftrack}
      - detections_topic:=${DETECTIONS_TOPIC:-detections}
      - fps:=${FPS:-15}

  monitor:
    <<: *on-the-robot
    command:
      - ros2
      - launch
      - tracker_eval_ros
      - monitor.launch.py
      - trackers:=${TRACKER:-pedreftrack}
      - detections_topic:=${DETECTIONS_TOPIC:-detections}
      - out:=results/live

  # For replays and every other command. It is not on the robot's network.
  pedeval:
    <<: *common
    profiles: [tools]
    shm_size: 512m
    volumes:
      - kernels:/cache
      - *results
      - ${DATA:-../results}:/work/data:ro

volumes:
  kernels:
