title: "EFDG-UNet, Tables 5 to 7: the three modules"
bundle: efdg_drive
rows: # `paper` is the paper's F1 on DRIVE
  - {name: "U-Net", paper: 0.8172, network: {use_agrb: false, use_pfam: false, use_hub: false}, seeds: [0, 1, 2]}
  - {name: "+ AGRB", paper: 0.8297, network: {use_pfam: false, use_hub: false}}
  - {name: "+ AGRB + PFAM", paper: 0.838, network: {use_hub: false}}
  - {name: "+ AGRB + FN-Hub", paper: 0.8402, network: {use_pfam: false}}
  - {name: "EFDG-UNet", paper: 0.8412, network: {}, seeds: [0, 1, 2]}
