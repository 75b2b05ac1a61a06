title: "GCC-UNet, Table 9: every module"
bundle: gcc_drive
network: {branches: local, bottleneck: none, multi_scale: none}
rows: # `paper` is the paper's F1 on DRIVE
  - {name: "U-Net", paper: 0.8176, network: {}, seeds: [0, 1, 2]}
  - {name: "U-Net + BGA", paper: 0.8225, network: {bottleneck: bga}}
  - {name: "U-Net + BGA + MSGF", paper: 0.8242, network: {bottleneck: bga, multi_scale: shared}}
  - {name: "Capsule U-Net", paper: 0.8119, network: {branches: global, capsule: plain}}
  - {name: "Capsule U-Net + BGA", paper: 0.8143, network: {branches: global, capsule: plain, bottleneck: bga}}
  - {name: "Capsule U-Net + BGA + MSGF", paper: 0.8193, network: {branches: global, capsule: plain, bottleneck: bga, multi_scale: shared}}
  - {name: "GC-Conv U-Net", paper: 0.8201, network: {branches: global}}
  - {name: "GC-Conv U-Net + BGA", paper: 0.8225, network: {branches: global, bottleneck: bga}}
  - {name: "GC-Conv U-Net + BGA + MSGF", paper: 0.8236, network: {branches: global, bottleneck: bga, multi_scale: shared}}
  - {name: "Fusion U-Net", paper: 0.8242, network: {branches: both}}
  - {name: "Fusion U-Net + BGA", paper: 0.8261, network: {branches: both, bottleneck: bga}}
  - {name: "Fusion U-Net + BGA + MSGF", paper: 0.8278, network: {branches: both, bottleneck: bga, multi_scale: shared}, seeds: [0, 1, 2]}
