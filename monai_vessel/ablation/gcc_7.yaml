title: "GCC-UNet, Table 7: the bottleneck"
bundle: gcc_drive
network: {branches: local, bottleneck: none, multi_scale: none}
rows: # `paper` is the paper's F1 on DRIVE
  - {name: "U-Net", paper: 0.8176, network: {}, seeds: [0, 1, 2]}
  - {name: "+ SE", paper: 0.8181, network: {bottleneck: se}}
  - {name: "+ CBAM", paper: 0.8106, network: {bottleneck: cbam}}
  - {name: "+ Non-local", paper: 0.8175, network: {bottleneck: non_local}}
  - {name: "+ Self-attention", paper: 0.8203, network: {bottleneck: self_attention}}
  - {name: "+ CGA", paper: 0.8218, network: {bottleneck: cga}}
  - {name: "+ SGA", paper: 0.8211, network: {bottleneck: sga}}
  - {name: "+ BGA", paper: 0.8225, network: {bottleneck: bga}}
