# From the repository's root, after `mkdir -p results`:
#   docker compose -f docker/compose.yaml up --build           # track and monitor on the robot
#   docker compose -f docker/compose.yaml run --rm pedeval pedeval demo --out results/demo
# On a Jetson, add `-f docker/compose.jetson.yaml`.
name: pedeval

x-common: &common
  # Each service has a tag of its own, as Compose can fail when two build the same one.
  # The images share all their layers.
  build:
    context: ..
    dockerfile: docker/Dockerfile
    network: host  # Docker 28 cannot set up a bridge network on JetPack 6
    args:
      DISTRO: ${DISTRO:-humble}
  # Fast DDS's shared memory works only between processes of one user: that of the robot's nodes.
  user: ${ROBOT_USER:-1000:1000}
  init: true
  stop_grace_period: 75s  # the monitor writes its report

x-results: &results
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
  volumes:
    - kernels:/cache
    - *results
    # At the host's own path, because the variables below name files in it.
    - ${ROS_CONFIG:-../config}:${ROS_CONFIG:-/work/config}:ro
  # All that decides which nodes see each other. Each is passed on only if your shell has it.
  environment:
    ROS_DOMAIN_ID:
    RMW_IMPLEMENTATION:
    ROS_LOCALHOST_ONLY:
    ROS_AUTOMATIC_DISCOVERY_RANGE:
    ROS_STATIC_PEERS:
    ROS_DISCOVERY_SERVER:
    ROS_SUPER_CLIENT:
    ROS_SECURITY_ENABLE:
    ROS_SECURITY_STRATEGY:
    ROS_SECURITY_KEYSTORE:
    ROS_SECURITY_ENCLAVE_OVERRIDE:
    FASTRTPS_DEFAULT_PROFILES_FILE:
    FASTDDS_DEFAULT_PROFILES_FILE:
    FASTDDS_ENVIRONMENT_FILE:
    FASTDDS_BUILTIN_TRANSPORTS:
    RMW_FASTRTPS_USE_QOS_FROM_XML:
    CYCLONEDDS_URI:
    ZENOH_SESSION_CONFIG_URI:
    ZENOH_CONFIG_OVERRIDE:
    ZENOH_ROUTER_CHECK_ATTEMPTS:

services:
  track:
    <<: *on-the-robot
    image: tracker_eval_ros:${DISTRO:-humble}-track
    command:
      - ros2
      - launch
      - tracker_eval_ros
      - track.launch.py
      - tracker:=${TRACKER:-pedreftrack}
      - detection_topic:=${DETECTIONS_TOPIC:-detections}
      - "set:= ${FPS:+fps=$FPS}"  # launch refuses an argument without any text

  monitor:
    <<: *on-the-robot
    image: tracker_eval_ros:${DISTRO:-humble}-monitor
    command:
      - ros2
      - launch
      - tracker_eval_ros
      - monitor.launch.py
      - trackers:=${TRACKER:-pedreftrack}
      - detection_topic:=${DETECTIONS_TOPIC:-detections}
      - out:=results/live

  # For replays and every other command. It has no network but its own loopback.
  pedeval:
    <<: *common
    image: tracker_eval_ros:${DISTRO:-humble}
    network_mode: none
    profiles: [tools]
    shm_size: 512m
    volumes:
      - kernels:/cache
      - *results
      - ${DATA:-../results}:/work/data:ro

volumes:
  kernels:
