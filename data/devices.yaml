# Peak rates of one device as a program sees it: dense TFLOP/s by type, and memory bandwidth in GB/s.
# `match` is a regular expression (RE2 syntax, any case) for the name that a trace gives the device.
# fp32 is the vector rate. The MI300X and TPU figures are from the vendors' own pages; the others are
# vendors' figures as others have published them. A rate that could not be confirmed is left out.
devices:
  - {name: A100 SXM 80 GB, match: 'A100.SXM4?.80GB', memory_gbps: 2000,
     tflops: {fp32: 19.5, tf32: 156, bf16: 312, fp16: 312}}
  - {name: A100 PCIe 80 GB, match: 'A100.(80GB.PCIe|PCIe.80GB)$', memory_gbps: 1940,
     tflops: {fp32: 19.5, tf32: 156, bf16: 312, fp16: 312}}
  - {name: H100 SXM, match: '\bH100.(80GB HBM3|SXM5?( 80GB)?)$', memory_gbps: 3350,
     tflops: {fp32: 66.9, tf32: 494.7, bf16: 989.4, fp16: 989.4, fp8: 1978.9}}
  - {name: H100 PCIe, match: '\bH100.PCIe$', memory_gbps: 2000,
     tflops: {fp32: 51, tf32: 378, bf16: 756, fp16: 756, fp8: 1513}}
  - {name: H200 SXM, match: '\bH200$', memory_gbps: 4800,
     tflops: {fp32: 67, tf32: 494.5, bf16: 989, fp16: 989, fp8: 1979}}
  - {name: B200, match: '\bB200$', memory_gbps: 8000,
     tflops: {fp32: 80, tf32: 1100, bf16: 2250, fp16: 2250, fp8: 4500, fp4: 9000}}
  - {name: L40S, match: '\bL40S$', memory_gbps: 864,
     tflops: {fp32: 91.6, tf32: 183, bf16: 362.05, fp16: 362.05, fp8: 733}}
  - {name: MI210, match: '\bMI210\b', memory_gbps: 1638.4,
     tflops: {fp32: 22.6, fp32_matrix: 45.3, bf16: 181, fp16: 181}}
  - {name: MI250X (one of two dies), match: '\bMI250X$', memory_gbps: 1638.4,
     tflops: {fp32: 23.95, bf16: 191.5, fp16: 191.5}}
  - {name: MI300X, match: '\bMI300X\b', memory_gbps: 5300,
     tflops: {fp32: 163.4, tf32: 653.7, bf16: 1307.4, fp16: 1307.4, fp8: 2614.9}}
  - {name: MI325X, match: '\bMI325X\b', memory_gbps: 6000,
     tflops: {fp32: 163.4, tf32: 653.7, bf16: 1307.4, fp16: 1307.4, fp8: 2614.9}}
  - {name: MI355X, match: '\bMI355X\b', memory_gbps: 8000,
     tflops: {fp32: 157.3, bf16: 2500, fp16: 2500, fp8: 5000, fp4: 10100}}
  - {name: TPU v4, match: 'TPU v4$', memory_gbps: 1200, tflops: {bf16: 275, int8: 275}}
  - {name: TPU v5e, match: 'TPU v5(e| lite)$', memory_gbps: 819, tflops: {bf16: 197, int8: 393}}
  - {name: TPU v5p, match: 'TPU v5p?$', memory_gbps: 2765, tflops: {bf16: 459, fp8: 459}}
  - {name: TPU v6e, match: 'TPU v6(e| lite)$', memory_gbps: 1638, tflops: {bf16: 918, int8: 1836}}
