# Peak rates of one device as a program sees it: dense TFLOP/s by type, and memory bandwidth in GB/s.
# docs/devices.md explains the keys. fp32 is the vector rate, and also the matrix rate unless
# fp32_matrix is given. A rate that could not be confirmed is left out.
#
# matmul_share is the best measured bf16 GEMM over the peak, and link_gbps the links to a node's other
# GPUs, each way. Both are from E, the second from its network/README.md.
#
# Sources. A, G and J are the vendors' own; the others repeat vendors' figures.
#   A  ROCm documentation (ROCm/ROCm e396b48): the MI250 and MI300 microarchitecture, and GPU specifications
#   B  verda.com/blog/gb300-nvl72-architecture; and the table of NVIDIA's Blackwell datasheet at
#      zdszero.github.io/Computer/Artificial_Intelligence/Hardware.html
#   D  deepseek-ai/FlashMLA, docs/20250422-new-kernel-deep-dive.md; and astroC86/gpu-datasheet 42c5eff
#   E  stas00/ml-engineering 744d01e, compute/accelerator/README.md
#   G  docs.cloud.google.com/tpu/docs: v4, v5e, v5p, v6e and tpu7x
#   J  jax-ml/jax cec06d1, jax/_src/tpu_info.py
#   K  glennklockwood.com/garden/processors: H100, B200 and B300
#   L  Lightning-AI/pytorch-lightning 7f0c343, src/lightning/fabric/utilities/throughput.py
#   N  AnandTech's articles on the launch of the H100 NVL and of the MI210
#   O  openmetal.io/resources/blog/how-the-h200-is-built-for-memory-bound-ai-workloads
#   W  winston-zhang-orz/gpu-specs 4b0c72d
# NVIDIA's names are those in the README of NVIDIA/open-gpu-kernel-modules df1c9a3.
devices:
  # L, W. The PG509 boards have the PCI ids of the SXM ones.
  - {name: A100 40 GB, match: '\bA100.((SXM4?.|PCIe.)?40.?GB|40.?GB.(SXM4?|PCIe)|PG509-200)$',
     memory_gbps: 1555, tflops: {fp32: 19.5, tf32: 156, bf16: 312, fp16: 312, int8: 624},
     compute_units: 108, memory_gb: 40, mig_slices: 7}
  - {name: A100 SXM 80 GB, match: '\b(A100.SXM4?.80.?GB|A100.80.?GB.SXM4?|PG509-210)$',
     memory_gbps: 2039, tflops: {fp32: 19.5, tf32: 156, bf16: 312, fp16: 312, int8: 624},
     compute_units: 108, memory_gb: 80, mig_slices: 7,
     matmul_share: 0.87, link_gbps: 300}
  - {name: A100 PCIe 80 GB, match: '\bA100.(80.?GB.PCIe|PCIe.80.?GB)$',
     memory_gbps: 1935, tflops: {fp32: 19.5, tf32: 156, bf16: 312, fp16: 312, int8: 624},
     compute_units: 108, memory_gb: 80, mig_slices: 7,
     matmul_share: 0.81}
  # L, W
  - {name: L4, match: '\bL4$', memory_gbps: 300,
     tflops: {fp32: 30.3, tf32: 60, bf16: 121, fp16: 121, fp8: 242, int8: 242}}
  # E, W
  - {name: L40S, match: '\bL40S$', memory_gbps: 864,
     tflops: {fp32: 91.6, tf32: 183, bf16: 362.05, fp16: 362.05, fp8: 733, int8: 733}}

  # E, K, L. A plain "NVIDIA H100" is another product, with other memory.
  - {name: H100 SXM, match: '\bH100.(80GB.HBM3|SXM5?(.80.?GB)?)$', memory_gbps: 3350,
     tflops: {fp32: 66.9, tf32: 494.7, bf16: 989.4, fp16: 989.4, fp8: 1978.9, int8: 1978.9},
     compute_units: 132, memory_gb: 80, mig_slices: 7,
     matmul_share: 0.8, link_gbps: 450}
  # E, L
  - {name: H100 PCIe, match: '\bH100.PCIe(.80.?GB)?$', memory_gbps: 2000,
     tflops: {fp32: 51, tf32: 378, bf16: 756, fp16: 756, fp8: 1513, int8: 1513},
     compute_units: 114, memory_gb: 80, mig_slices: 7}
  # L; bandwidth N
  - {name: H100 NVL, match: '\bH100.NVL(.94.?GB)?$', memory_gbps: 3900,
     tflops: {fp32: 60, tf32: 417.5, bf16: 835.5, fp16: 835.5, fp8: 1670.5, int8: 1670.5},
     memory_gb: 94, mig_slices: 7}
  # D. An H800 is an H100 with less NVLink and fp64, so its fp32, tf32 and PCIe figures are the H100's.
  - {name: H800 SXM, match: '\bH800(.SXM5?)?(.80.?GB)?$', memory_gbps: 3350,
     tflops: {fp32: 66.9, tf32: 494.7, bf16: 989.4, fp16: 989.4, fp8: 1978.9, int8: 1978.9},
     compute_units: 132, memory_gb: 80, mig_slices: 7,
     matmul_share: 0.8}
  - {name: H800 PCIe, match: '\bH800.PCIe(.80.?GB)?$', memory_gbps: 2000,
     tflops: {fp32: 51, tf32: 378, bf16: 756, fp16: 756, fp8: 1513, int8: 1513},
     compute_units: 114, memory_gb: 80, mig_slices: 7}
  # E, L
  - {name: H200 SXM, match: '\bH200(.SXM5?)?(.141.?GB)?$', memory_gbps: 4800,
     tflops: {fp32: 67, tf32: 494.5, bf16: 989, fp16: 989, fp8: 1979, int8: 1979},
     compute_units: 132, memory_gb: 141, mig_slices: 7,
     matmul_share: 0.8, link_gbps: 450}
  # L, which rounds the H100 NVL's rates to two digits for it; bandwidth O
  - {name: H200 NVL, match: '\bH200.NVL(.141.?GB)?$', memory_gbps: 4800,
     tflops: {fp32: 60, tf32: 417.5, bf16: 835.5, fp16: 835.5, fp8: 1670.5, int8: 1670.5},
     memory_gb: 141, mig_slices: 7}
  # E. The 120GB and 480GB in its names are the CPU's memory. A plain "GH200" may be either.
  - {name: GH200 96 GB, match: '\bGH200(.(120|480)GB|.96.?GB?(.HBM3)?)?$', memory_gbps: 4000,
     tflops: {fp32: 67, tf32: 494.5, bf16: 989, fp16: 989, fp8: 1979, int8: 1979},
     compute_units: 132, memory_gb: 96, mig_slices: 7,
     matmul_share: 0.84}
  - {name: GH200 144 GB, match: '\bGH200(.144.?GB?(.HBM3e)?)?$', memory_gbps: 4800,
     tflops: {fp32: 67, tf32: 494.5, bf16: 989, fp16: 989, fp8: 1979, int8: 1979},
     compute_units: 132, memory_gb: 144, mig_slices: 7,
     matmul_share: 0.84}

  # B, E, K. These are the GPUs of HGX boards; those beside a Grace CPU run faster.
  - {name: B200, match: '\bB200(.SXM6?)?(.180.?GB)?$', memory_gbps: 7700,
     tflops: {fp32: 75, tf32: 1100, bf16: 2250, fp16: 2250, fp8: 4500, fp4: 9000, int8: 4500},
     compute_units: 148, memory_gb: 180, mig_slices: 7,
     matmul_share: 0.78, link_gbps: 900}
  # B, K. They give dense fp4 as 14000 and 13125; a ceiling takes the higher.
  - {name: B300, match: '\bB300(.SXM6?(.[A-Z]C)?)?$', memory_gbps: 7700,
     tflops: {fp32: 75, tf32: 1100, bf16: 2250, fp16: 2250, fp8: 4500, fp4: 14000},
     memory_gb: 270, mig_slices: 7,
     matmul_share: 0.79, link_gbps: 900}
  # B, E. One GPU of the superchip's two.
  - {name: GB200, match: '\bGB200(.NVL\d*)?$', memory_gbps: 8000,
     tflops: {fp32: 80, tf32: 1250, bf16: 2500, fp16: 2500, fp8: 5000, fp4: 10000, int8: 5000},
     memory_gb: 186, mig_slices: 7,
     matmul_share: 0.73, link_gbps: 900}
  - {name: GB300, match: '\bGB300(.NVL\d*)?$', memory_gbps: 8000,
     tflops: {fp32: 80, tf32: 1250, bf16: 2500, fp16: 2500, fp8: 5000, fp4: 15000},
     memory_gb: 279, mig_slices: 7,
     link_gbps: 900}

  # N
  - {name: MI210, match: '\bMI210\b', memory_gbps: 1638.4,
     tflops: {fp32: 22.6, fp32_matrix: 45.3, bf16: 181, fp16: 181, int8: 181},
     compute_units: 104, memory_gb: 64, hip_capability: '9.0'}
  # A, E: half of the package. Matrix units run fp32 at twice the vector rate.
  - {name: MI250 (one of two dies), match: '\bMI250\b', memory_gbps: 1638.4,
     tflops: {fp32: 22.6, fp32_matrix: 45.3, bf16: 181, fp16: 181, int8: 181},
     compute_units: 104, memory_gb: 64, hip_capability: '9.0'}
  - {name: MI250X (one of two dies), match: '\bMI250X\b', memory_gbps: 1638.4,
     tflops: {fp32: 23.95, fp32_matrix: 47.85, bf16: 191.5, fp16: 191.5, int8: 191.5},
     compute_units: 110, memory_gb: 64, hip_capability: '9.0'}
  # A: the MI300X's rates for 228 of its 304 CUs, with the same eight stacks of HBM3.
  - {name: MI300A, match: '\bMI300A\b', memory_gbps: 5300,
     tflops: {fp32: 122.6, tf32: 490.3, bf16: 980.6, fp16: 980.6, fp8: 1961.2, int8: 1961.2},
     compute_units: 228, xcds: 6, hip_capability: '9.4'}
  # A, E. From here on, vector and matrix units run fp32 at one rate.
  - {name: MI300X, match: '\bMI300X\b', memory_gbps: 5300,
     tflops: {fp32: 163.4, tf32: 653.7, bf16: 1307.4, fp16: 1307.4, fp8: 2614.9, int8: 2614.9},
     compute_units: 304, xcds: 8, memory_gb: 192, hip_capability: '9.4',
     matmul_share: 0.51, link_gbps: 448}
  - {name: MI325X, match: '\bMI325X\b', memory_gbps: 6000,
     tflops: {fp32: 163.4, tf32: 653.7, bf16: 1307.4, fp16: 1307.4, fp8: 2614.9, int8: 2614.9},
     compute_units: 304, xcds: 8, memory_gb: 256, hip_capability: '9.4',
     matmul_share: 0.6, link_gbps: 448}
  # E. The MI350X is the MI355X at 2200 MHz in place of 2400.
  - {name: MI350X, match: '\bMI350X\b', memory_gbps: 8000,
     tflops: {fp32: 144.2, bf16: 2300, fp16: 2300, fp8: 4600, fp4: 9200, int8: 4600},
     compute_units: 256, xcds: 8, memory_gb: 288, hip_capability: '9.5',
     link_gbps: 535.5}
  - {name: MI355X, match: '\bMI355(X|[ _]OAM)\b', memory_gbps: 8000,
     tflops: {fp32: 157.3, bf16: 2500, fp16: 2500, fp8: 5000, fp4: 10100, int8: 5000},
     compute_units: 256, xcds: 8, memory_gb: 288, hip_capability: '9.5',
     matmul_share: 0.63, link_gbps: 535.5}

  # G; the v5p's int8 J
  - {name: TPU v4, match: 'TPU.?v4$', memory_gbps: 1200, tflops: {bf16: 275, int8: 275}}
  - {name: TPU v5e, match: 'TPU.?v5(e|.lite)$', memory_gbps: 819, tflops: {bf16: 197, int8: 393}}
  - {name: TPU v5p, match: 'TPU.?v5p?$', memory_gbps: 2765, tflops: {bf16: 459, fp8: 459, int8: 918}}
  - {name: TPU v6e, match: 'TPU.?v6(e|.lite)$', memory_gbps: 1638,
     tflops: {bf16: 918, fp8: 918, int8: 1836}}
  # G; bandwidth J. JAX shows each of a chip's two TensorCores as a device.
  - {name: TPU7x (half a chip), match: 'TPU.?v?7x\b', memory_gbps: 3700,
     tflops: {bf16: 1153.5, fp8: 2307}}
