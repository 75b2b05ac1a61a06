title: "GCC-UNet, Table 5: capsule convolutions"
bundle: gcc_drive
network: {branches: local, bottleneck: none, multi_scale: none}
rows: # `paper` is the paper's F1 on DRIVE
  - {name: "U-Net", paper: 0.8176, network: {}, seeds: [0, 1, 2]}
  - {name: "Capsule U-Net", paper: 0.8119, network: {branches: global, capsule: plain}}
  - {name: "GC-Conv U-Net", paper: 0.8201, network: {branches: global}}
