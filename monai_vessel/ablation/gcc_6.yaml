title: "GCC-UNet, Table 6: fusion"
bundle: gcc_drive
network: {branches: local, bottleneck: none, multi_scale: none}
rows: # `paper` is the paper's F1 on DRIVE
  - {name: "U-Net", paper: 0.8176, network: {}, seeds: [0, 1, 2]}
  - {name: "Capsule U-Net", paper: 0.8119, network: {branches: global, capsule: plain}}
  - {name: "Capsules / 1x1", paper: 0.8142, network: {branches: both, capsule: plain, fusion: conv}}
  - {name: "Capsules / SK", paper: 0.8212, network: {branches: both, capsule: plain, fusion: sk}}
  - {name: "Capsules / SGAF", paper: 0.823, network: {branches: both, capsule: plain, fusion: sgaf}}
  - {name: "GC-Conv / 1x1", paper: 0.8182, network: {branches: both, capsule: graph, fusion: conv}}
  - {name: "GC-Conv / SK", paper: 0.8223, network: {branches: both, capsule: graph, fusion: sk}}
  - {name: "GC-Conv / SGAF, parallel", paper: 0.8175, network: {branches: both, capsule: graph, fusion: sgaf, arrangement: parallel}}
  - {name: "GC-Conv / SGAF, serial", paper: 0.8242, network: {branches: both, capsule: graph, fusion: sgaf}}
