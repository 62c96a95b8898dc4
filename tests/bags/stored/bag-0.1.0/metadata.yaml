rosbag2_bagfile_information:
  version: 8
  storage_identifier: mcap
  starting_time:
    nanoseconds_since_epoch: 1799080030015219044
  duration:
    nanoseconds: 13365603298
  message_count: 2829
  topics_with_message_count:
  - topic_metadata:
      name: /rosout
      type: rcl_interfaces/msg/Log
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 854775807\n    sec: 9223372036\n  depth: 0\n  durability: 1\n \
        \ history: 3\n  lifespan:\n    nsec: 0\n    sec: 10\n  liveliness: 1\n  liveliness_lease_duration:\n\
        \    nsec: 854775807\n    sec: 9223372036\n  reliability: 1\n- avoid_ros_namespace_conventions:\
        \ false\n  deadline:\n    nsec: 854775807\n    sec: 9223372036\n  depth: 0\n\
        \  durability: 1\n  history: 3\n  lifespan:\n    nsec: 0\n    sec: 10\n  liveliness:\
        \ 1\n  liveliness_lease_duration:\n    nsec: 854775807\n    sec: 9223372036\n\
        \  reliability: 1\n"
      type_description_hash: RIHS01_e28ce254ca8abc06abf92773b74602cdbf116ed34fbaf294fb9f81da9f318eac
    message_count: 16
  - topic_metadata:
      name: /mip/state
      type: doi_msgs/msg/State
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_ef89dd7256155973a824acbbfb590ea63b8b6242b1d4838a44325643b806d2b4
    message_count: 1321
  - topic_metadata:
      name: /mip/command
      type: doi_msgs/msg/Command
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: RIHS01_9b8de4f440f459cbf640d02f04f188751fd09b2310d3aa389401397fdd085ae9
    message_count: 1321
  - topic_metadata:
      name: /mip/status
      type: doi_msgs/msg/Status
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 854775807\n    sec: 9223372036\n  depth: 0\n  durability: 1\n \
        \ history: 3\n  lifespan:\n    nsec: 854775807\n    sec: 9223372036\n  liveliness:\
        \ 1\n  liveliness_lease_duration:\n    nsec: 854775807\n    sec: 9223372036\n\
        \  reliability: 1\n"
      type_description_hash: RIHS01_80ac682c41f4666188078148cc86bb6a10ba622052aa2f89975e20b114bcbb9e
    message_count: 145
  - topic_metadata:
      name: /diagnostics
      type: diagnostic_msgs/msg/DiagnosticArray
      serialization_format: cdr
      offered_qos_profiles: "- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 854775807\n    sec: 9223372036\n  depth: 0\n  durability: 2\n \
        \ history: 3\n  lifespan:\n    nsec: 854775807\n    sec: 9223372036\n  liveliness:\
        \ 1\n  liveliness_lease_duration:\n    nsec: 854775807\n    sec: 9223372036\n\
        \  reliability: 1\n- avoid_ros_namespace_conventions: false\n  deadline:\n\
        \    nsec: 854775807\n    sec: 9223372036\n  depth: 0\n  durability: 2\n \
        \ history: 3\n  lifespan:\n    nsec: 854775807\n    sec: 9223372036\n  liveliness:\
        \ 1\n  liveliness_lease_duration:\n    nsec: 854775807\n    sec: 9223372036\n\
        \  reliability: 1\n"
      type_description_hash: RIHS01_5a8a36efb05fb25070fa0fb3810290c0e6cd4862b54a8fb975a1ee8dc55a333e
    message_count: 26
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - bag-0.1.0_0.mcap
  files:
  - path: bag-0.1.0_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1799080030015219044
    duration:
      nanoseconds: 13365603298
    message_count: 2829
  custom_data: {}
  ros_distro: ''
