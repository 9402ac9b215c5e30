# Pairs of runs, and what a useful answer says of each. README.md describes the fields.
# The labels are model-labelled, from the change that was made and not from laptime's output.

# Expressions that several pairs share.
shared:
  # Advice to add loader workers, unless the same sentence denies that they would help.
  - &more-workers >-
    (?<!not )\b(add|more|raise|increase|set|use)\b[^.;\n]{0,30}workers\b(?![^.;\n]*(not|n't)\b)
  - &one-in-four '\b(1|one)( step)? (of|in) (4|four)\b|every (4|four)|25%|a quarter'
  - &busy-cpu {kinds: [contention], words: ['\bcpus?\b|\bcores?\b|schedul|pre-?empt']}
  - &unfused-optimizer
    kinds: [algorithm, launch-bound]
    words: ['optimi[sz]er|adam', 'fused|foreach']
  - &clipping
    kinds: [workload, launch-bound]
    words: ['clip|(foreach|vector|grad\w*)[ _]norm']

pairs:
  # With no change the verdict is labelled, since two processes may differ by over 3% by chance.
  - {a: trainer/base.full, b: trainer/again.full, change: None, verdict: same}
  - {a: generate/base.full, b: generate/again.full, change: None, verdict: same}
  - {a: finetune/base.stack, b: finetune/again.stack, change: None, verdict: same}
  - {a: finetune/base.noshapes, b: finetune/again.noshapes, change: None, verdict: same}
  - {a: ranks/ddp.full, b: ranks/ddp+again.full, change: None, verdict: same}

  - a: trainer/base.full
    b: trainer/reshuffled.full
    change: Another seed, so other lengths in each batch
    verdict: same
    tolerated: [step-mix]

  - a: trainer/base.full
    b: trainer/padmax.full
    change: Padding to the longest length allowed
    causes:
      - kinds: [workload]
        words: ['length|longer|\bpad|tokens|(to|->) ?(1024|32768)']
    misleading: [*more-workers]

  - a: trainer/base.full
    b: trainer/save.full
    change: A checkpoint every fourth step
    causes:
      - kinds: [step-mix]
        words: ['checkpoint|\bsav(e|ing)', *one-in-four]
    misleading: [*more-workers]

  - a: trainer/base.full
    b: trainer/eval.full
    change: An evaluation every fourth step
    causes:
      - kinds: [step-mix]
        words: ['\beval|validat', *one-in-four]
    misleading: [*more-workers]

  - a: generate/base.bare
    b: generate/sample.bare
    change: Top-p sampling with a repetition penalty
    causes:
      - kinds: [workload, algorithm, launch-bound]
        words: ['sort|top.?p\b|sampl|multinomial']
    misleading: [*more-workers]

  - a: generate/merged.full
    b: generate/lora.full
    change: LoRA adapters left unmerged
    causes:
      - kinds: [workload, launch-bound]
        words: ['lora|adapter|\b(add)?mm\b|product|gemm|matmul|linear']
    misleading: [*more-workers]

  - a: generate/base.full
    b: generate/static.full
    change: A static cache, with which generate() compiles the decode step into a CUDA graph
    causes:
      - kinds: [launch-bound, algorithm]
        words: ['graph|compil|static|attention']
    misleading: [*more-workers]

  - a: generate/base.full
    b: generate/gil.full
    change: A Python thread that logs
    causes:
      - kinds: [contention]
        words: ['\bgil\b|interpreter|(other|python|second|background) thread']
    misleading: [*more-workers]

  - a: generate/base.full
    b: generate/offload.full
    change: One layer lives on the host, and is uploaded for each token
    causes:
      - kinds: [copy]
        words: ['offload|weight|parameter|device_map']
    misleading: [*more-workers]

  - a: generate/base.bare
    b: generate/nocache.bare
    change: No KV cache, so each token repeats the prefill
    causes:
      - kinds: [workload, recompute]
        words: ['(kv|key.value|use).cache|prefill|prompt']
    misleading: [*more-workers, 'checkpoint fewer']

  - a: finetune/base.full
    b: finetune/ema.full
    change: An average of the weights, in a Python loop
    causes:
      - kinds: [workload, launch-bound]
        words: ['\bmul\b|element.?wise|\bema\b|average|(each|per|every).parameter']
    misleading: [*more-workers]

  - a: finetune/base.full
    b: finetune/deterministic.full
    change: torch.use_deterministic_algorithms(True)
    causes:
      - kinds: [algorithm, kernel, workload, launch-bound]
        words: ['determinis']
    misleading: [*more-workers]

  - a: finetune/base.noshapes
    b: finetune/blocking.noshapes
    change: CUDA_LAUNCH_BLOCKING=1
    causes:
      - kinds: [host-sync, launch-bound]
        words: ['CUDA_LAUNCH_BLOCKING']
    misleading: [*more-workers]

  - a: finetune/base.noshapes
    b: finetune/anomaly.noshapes
    change: torch.autograd.set_detect_anomaly(True)
    causes:
      - kinds: [host-sync, host-stall, launch-bound, workload]
        words: ['anomaly']
    misleading: [*more-workers]

  - a: finetune/base.full
    b: finetune/neighbour.full
    change: Another process on the GPU
    causes:
      - kinds: [contention]
        words:
          - '\bgpu\b|device'
          - '(other|second) (process|job|program)|something else|tenant|neighbo|shar(e|ing)|slice'
    misleading: [*more-workers]

  - a: finetune/base.full
    b: finetune/busycpu.full
    change: Six busy processes on the job's two cores
    causes: [*busy-cpu]
    misleading: [*more-workers]

  - a: finetune/base.noshapes
    b: finetune/busycpu.noshapes
    change: Six busy processes on the job's two cores
    causes: [*busy-cpu]
    misleading: [*more-workers]

  - a: finetune/base.stack
    b: finetune/gc.stack
    change: gc.collect() each step
    causes:
      - kinds: [host-stall]
        words: ['garbage|\bgc\b|\bcollect(or|ion)?\b']
    misleading: [*more-workers]

  # Without stacks nothing names the collector, so it is also useful to say what to record next.
  - a: finetune/base.noshapes
    b: finetune/gc.noshapes
    change: gc.collect() each step
    causes:
      - kinds: [host-stall]
        words: ['garbage|\bgc\b|\bcollect(or|ion)?\b|with_stack|\bstacks?\b|py-spy']
    misleading: [*more-workers]

  - a: finetune/base.noshapes
    b: finetune/loader.noshapes
    change: Batches come from a DataLoader with no workers and a slow dataset
    causes:
      - kinds: [host-stall]
        words: ['loader|dataset', 'workers|prefetch']

  - a: finetune/base.stack
    b: finetune/save.stack
    change: torch.save of a part of the state each step
    causes:
      - kinds: [host-stall, copy]
        words: ['(\b|_)sav(e|ing)|checkpoint|seriali[sz]']
    misleading: [*more-workers]

  - a: finetune/base.stack
    b: finetune/logging.stack
    change: A logging handler that writes a long history as JSON each step
    causes:
      - kinds: [host-stall]
        words: ['\blog(s|ging|ger)?\b|json|\bemit\b|handler']
    misleading: [*more-workers]

  - a: finetune/base.noshapes
    b: finetune/bigbatch.noshapes
    change: A batch of 36 for one of 24
    causes:
      - kinds: [workload]
        words: ['batch|(more|the) work|larger|bigger']
    misleading: [*more-workers]

  - a: finetune/base.noshapes
    b: finetune/fp32.noshapes
    change: No autocast, with TF32 allowed
    causes:
      - kinds: [precision]
        words: ['fp32|tf32|float32|autocast']
    misleading: [*more-workers, '\b(allow|enable|turn on) tf32']

  - a: finetune/base.noshapes
    b: finetune/checkpointing.noshapes
    change: Gradient checkpointing
    causes:
      - kinds: [recompute]
        words: ['checkpoint|recomput|(repeat|again).*(for|back)ward']
    misleading: [*more-workers]

  - a: finetune/base.noshapes
    b: finetune/forloop.noshapes
    change: AdamW with foreach=False, for the fused one
    causes: [*unfused-optimizer]
    misleading: [*more-workers]

  - a: finetune/base.full
    b: finetune/scaler+clip.full
    change: fp16 with a GradScaler, and gradient clipping
    causes:
      - kinds: [workload, host-sync, precision, algorithm, launch-bound]
        words: ['scaler|unscale|loss.scal|non.?finite|fp16|\bfloat16']
      - *clipping
    misleading: [*more-workers]

  - a: finetune/base.full
    b: finetune/gelunew+forloop+clip.full
    change: GELU written out in elementwise operators, AdamW with foreach=False, and clipping
    causes:
      - kinds: [algorithm]
        words: ['gelu']
      - *unfused-optimizer
      - *clipping
    misleading: [*more-workers]

  - a: compiled/base.full
    b: compiled/graphbreak.full
    change: A logging call inside the model, which splits the compiled region in two
    causes:
      - kinds: [algorithm, compile, kernel, workload, launch-bound]
        words: ['graph.?break|(second|two|2|more) compiled (region|graph)']
    misleading: [*more-workers]

  - a: compiled/base.full
    b: compiled/dynamic.full
    change: torch.compile(dynamic=True)
    causes:
      - kinds: [kernel, algorithm]
        words: ['triton|dynamic|compiled']
    misleading: [*more-workers]

  - a: compiled/base.full
    b: compiled/recompile.full
    change: A recompilation each step
    causes:
      - kinds: [compile]
        words: ['compil']
    misleading: [*more-workers]

  - a: vision/graph.full
    b: vision/graph+efficient.full
    change: Another attention back end, inside a CUDA graph
    causes:
      - kinds: [kernel, algorithm]
        words: ['attention|fmha|sdpa']
    misleading: [*more-workers]

  - a: vision/sizes.noshapes
    b: vision/sizes+benchmark.noshapes
    change: cudnn.benchmark on images of any size, which tunes for each new shape
    causes:
      - kinds: [compile, algorithm, workload, allocator, host-sync]
        words: ['cudnn\W+benchmark']
    misleading: [*more-workers]

  - a: vision/prefetch.bare
    b: vision/prefetch+onestream.bare
    change: Uploads moved from a side stream to the main one
    causes:
      - kinds: [copy]
        words: ['overlap|stream|\bhid(e|es|den)?\b']
    misleading: [*more-workers]

  - a: ranks/ddp.full
    b: ranks/ddp+alwayssync.full
    change: No no_sync during gradient accumulation, so three all-reduces for one
    causes:
      - kinds: [communication]
        words: ['all.?reduce', 'no_sync|accumulat|\b(3(\.0+)?x|(3|three) times)']
    misleading: [*more-workers]

  - a: ranks/fsdp.full
    b: ranks/fsdp+reshard.full
    change: reshard_after_forward, so a second all-gather
    causes:
      - kinds: [communication]
        words: ['all.?gather', 'reshard|second|twice|again\b|as often|more (often|calls|all.?gathers)']
    misleading: [*more-workers]
