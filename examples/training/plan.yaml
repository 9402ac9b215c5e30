command: torchrun --nproc-per-node {ranks} --master-port {port} train.py --layout {layout}
matrix:
  ranks: [1, 2]
  layout: [data, tensor]
exclude:
  - {ranks: 1, layout: tensor}
devices: ranks
repeats: 1
set: {model: mlp}
