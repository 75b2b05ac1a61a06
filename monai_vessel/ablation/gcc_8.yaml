title: "GCC-UNet, Table 8: multi-scale fusion"
bundle: gcc_drive
network: {branches: local, bottleneck: none, multi_scale: none}
rows: # `paper` is the paper's F1 on DRIVE
  - {name: "U-Net", paper: 0.8176, network: {}, seeds: [0, 1, 2]}
  - {name: "+ 1x1", paper: 0.8169, network: {multi_scale: conv}}
  - {name: "+ MSGF, individual", paper: 0.8203, network: {multi_scale: individual}}
  - {name: "+ MSGF, concat", paper: 0.8195, network: {multi_scale: concat}}
  - {name: "+ MSGF, shared", paper: 0.8215, network: {multi_scale: shared}}
