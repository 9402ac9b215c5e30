// Each test changes how an eager loop drives its device, and expects the cause and its advice.
#include <random>

#include "laptime/explain/diff.h"
#include "support/checks.h"
#include "support/eager_causes.h"
#include "support/runs.h"

namespace laptime::test {
namespace {

Cause stall_in(const std::vector<std::string>& functions) {
  return causes_after([&](EagerLoop& loop, int step) { model(loop.pause(20ms, functions), step); })
      .at(0);
}

TEST(Stalls, TheAdviceFollowsFromWhatTheHostRuns) {
  const std::vector<std::pair<Strings, std::string>> cases{
      {{"torch/utils/data/dataloader.py(701): __next__", "PIL/Image.py(10): resize"},
       "loader workers"},
      {{"<built-in function collect>"}, "gc.collect()"},
      {{"torch/serialization.py(945): save", "<built-in method write_record>"}, "Save less often"},
      {{"logging/__init__.py(1529): info", "json/encoder.py(205): iterencode"}, "Log less often"},
      {{"metrics.py(3): score"}, "Make this quicker"},
      {{"tqdm/std.py(1160): __iter__", "torch/utils/data/dataloader.py(701): __next__"},
       "loader workers"},
      {{"/home/mlflow/augment.py(4): mixup"}, "Make this quicker"},
      {{"torch/serialization.py(1200): load"}, "Make this quicker"},
      {{"numpy/core/fromnumeric.py(5): log"}, "Make this quicker"},
      {{"torch/utils/checkpoint.py(1): checkpoint"}, "Make this quicker"},
      {{}, "py-spy record"}};
  for (const auto& [functions, advice] : cases) {
    const Cause cause = stall_in(functions);
    EXPECT_EQ(cause.kind, CauseKind::kHostStall);
    EXPECT_TRUE(has(cause.advice, advice));
    EXPECT_EQ(contains(cause.advice, "workers"), advice == "loader workers") << cause.advice;
  }
}

TEST(Stalls, TwoOfThemAreTwoCauses) {
  const auto causes = causes_after([](EagerLoop& loop, int step) {
    loop.in_annotation("load_batch", [&] { loop.pause(20ms); });
    model(loop, step);
    loop.sync().pause(10ms, {"<built-in function collect>"});
  });
  EXPECT_NEAR(to_double(causes.at(0).time), 20e6, 0.1e6);
  EXPECT_TRUE(has(causes.at(0).summary, "in load_batch, for its data"));
  EXPECT_NEAR(to_double(causes.at(1).time), 10e6, 0.1e6);
  EXPECT_TRUE(has(causes.at(1).summary, "garbage collector"));
}

TEST(Stalls, OneGapIsSharedByWhatRanInIt) {
  const auto causes = causes_after([](EagerLoop& loop, int step) {
    loop.pause(20ms, {"torch/serialization.py(945): save"})
        .pause(10ms, {"<built-in function collect>"});
    model(loop, step);
  });
  EXPECT_NEAR(to_double(causes.at(0).time), 20e6, 0.1e6);
  EXPECT_TRUE(has(causes.at(0).summary, "checkpoint"));
  EXPECT_NEAR(to_double(causes.at(1).time), 10e6, 0.1e6);
  EXPECT_TRUE(has(causes.at(1).summary, "garbage collector"));
}

/// Stops the host six times in each step: at random, or at the same places.
Cause interrupted_for(Nanos length, bool at_random) {
  return causes_after([&](EagerLoop& loop, int step) {
           std::mt19937 random(static_cast<unsigned>(at_random ? step : 0));
           for (int layer = 0; layer < 10; ++layer) {
             const int before = static_cast<int>(random() % 10);
             loop.launch(mm(512, 512, 512, 300us)).launch_small(before);
             if (layer < 6) loop.pause(length);
             loop.launch_small(10 - before);
           }
         })
      .at(0);
}

TEST(Contention, StallsThatFallAnywhereAreTheInterpreterOrTheCpu) {
  EXPECT_EQ(interrupted_for(5100us, true).kind, CauseKind::kContention);
  EXPECT_TRUE(has(interrupted_for(5100us, true).summary, "holds the interpreter"));
  EXPECT_TRUE(has(interrupted_for(12ms, true).summary, "loses its CPU"));
  EXPECT_EQ(interrupted_for(5100us, false).kind, CauseKind::kHostStall);
}

TEST(Contention, KernelsThatLoseTimeSlicesShareTheirDevice) {
  const Cause cause = causes_after([](EagerLoop& loop, int step) {
                        for (int layer = 0; layer < 10; ++layer) {
                          loop.launch(mm(512, 512, 512, 300us));
                          for (int i = 0; i < 10; ++i) {
                            loop.launch_small(1, layer % 4 == step && i == layer ? 2ms : 10us);
                          }
                        }
                      }).at(0);
  EXPECT_EQ(cause.kind, CauseKind::kContention);
  EXPECT_TRUE(has(cause.summary, "shares its GPU"));
}

TEST(Contention, SlicesThatFallInEveryOtherStepAreNoPeriodicWork) {
  const auto run = [](Nanos slice) {
    const auto body = [=](EagerLoop& loop, int step) {
      for (int layer = 0; layer < 10; ++layer) {
        const bool loses = step % 2 == 1 && (layer == step || layer == step + 2);
        loop.launch(mm(512, 512, 512, 300us)).launch_small(1, loses ? slice : 10us);
      }
    };
    return EagerLoop::run(body, 8);
  };
  const Job shared = run(2ms);
  EXPECT_EQ(shared.kinds.by_kind().size(), 1);
  const Job alone = run(10us);
  EXPECT_EQ(diff(alone, shared, {}).causes.at(0).kind, CauseKind::kContention);
}

TEST(Contention, AnotherThreadsKernelsAreNeitherTheLoopsWorkNorAKindOfStep) {
  const auto causes = causes_after([](EagerLoop& loop, int step) {
    for (int i = 0; i < 10 + 8 * (step % 2); ++i) loop.launch_in_background("nvjet_encode", 500us);
    model(loop, step);
  });
  EXPECT_EQ(causes.at(0).summary,
            "Another thread of B gives the GPU work of its own: 14 kernels per step");
  EXPECT_NEAR(to_double(causes.at(0).time), 7e6, 0.1e6);
  EXPECT_EQ(causes.size(), 2);
}

TEST(Syncs, TheKernelsOfACheckBelongToItsSync) {
  const auto causes = causes_after([](EagerLoop& loop, int /*step*/) {
    for (int layer = 0; layer < 10; ++layer) {
      loop.launch(mm(512, 512, 512, 300us)).launch_small(10);
      for (const char* name : {"aten::abs", "aten::ne", "aten::eq", "aten::all"})
        loop.launch({name, "", 20us});
      loop.sync("aten::is_nonzero").pause(200us);
    }
  });
  EXPECT_EQ(causes.at(0).kind, CauseKind::kHostSync);
  EXPECT_EQ(causes.size(), 2);
}

TEST(Switches, LaunchBlocking) {
  const Cause cause = causes_after([](EagerLoop& loop, int step) {
                        loop.launches_block = true;
                        model(loop, step);
                      }).at(0);
  EXPECT_TRUE(has(cause.summary, "CUDA_LAUNCH_BLOCKING=1"));
  EXPECT_EQ(cause.confidence, Confidence::kHigh);
}

TEST(Switches, NoneIsNewAgainstAProfileThatWasSavedWithoutSigns) {
  const auto blocking = [](Nanos product) {
    return EagerLoop::run([=](EagerLoop& loop, int /*step*/) {
      loop.launches_block = true;
      for (int i = 0; i < 10; ++i) loop.launch(mm(512, 512, 512, product)).launch_small(10);
    });
  };
  Job old = blocking(300us);
  old.profile.ranks.at(0).has_signs = false;
  for (Line& line : old.ledger.lines) line.signs.clear();
  const Job slower = blocking(600us);
  const auto causes = diff(old, slower).causes;
  EXPECT_EQ(causes.at(0).kind, CauseKind::kKernel);
  EXPECT_EQ(causes.size(), 2);
}

TEST(Switches, DeterministicAlgorithms) {
  const Cause cause =
      causes_after([](EagerLoop& loop, int step) {
        loop.in_operator("aten::empty", [&] { loop.launch({"aten::fill_", "", 1ms}); });
        model(loop, step);
      }).at(0);
  EXPECT_TRUE(has(cause.advice, "use_deterministic_algorithms"));
}

TEST(Switches, AnomalyDetection) {
  const Cause cause =
      causes_after([](EagerLoop& loop, int step) {
        model(loop, step);
        for (int node = 0; node < 40; ++node) {
          loop.in_operator("autograd::engine::evaluate_function: MmBackward0", [&] {
            loop.launch({"aten::ne", "", 10us}).launch({"aten::any", "", 10us}).sync();
          });
        }
      }).at(0);
  EXPECT_TRUE(has(cause.summary, "anomaly detection on: it tests 40 gradients"));
}

TEST(Switches, CudnnBenchmark) {
  const auto convolve = [](int trials) {
    return [trials](EagerLoop& loop, int /*step*/) {
      loop.in_operator("aten::conv2d", [&] {
        for (int i = 0; i < trials; ++i) {
          loop.launch({"aten::cudnn_convolution", "", 2ms, "fprop" + std::to_string(i)})
              .sync("aten::cudnn_convolution");
        }
        loop.launch({"aten::cudnn_convolution", "", 1ms, "fprop"});
      });
    };
  };
  EXPECT_TRUE(has(causes_after(convolve(5), convolve(0)).at(0).summary, "cudnn.benchmark"));
}

TEST(Switches, ACopyThatBlocksInAConvolutionIsNoSearch) {
  const auto convolve = [](bool offloads) {
    return [offloads](EagerLoop& loop, int /*step*/) {
      loop.in_operator("aten::conv2d", [&] {
        loop.launch({"aten::cudnn_convolution", "", 1ms, "fprop"});
        if (offloads) loop.sync("aten::copy_").pause(500us);
      });
    };
  };
  EXPECT_TRUE(
      has(causes_after(convolve(true), convolve(false)).at(0).summary, "blocks in aten::copy_"));
}

TEST(Switches, OffloadingIsToldFromDataByTheWeightsSizes) {
  const auto uploads = [](std::int64_t bytes) {
    return causes_after([bytes](EagerLoop& loop, int step) {
             for (int i = 0; i < 10; ++i) loop.copy("Memcpy HtoD (Pinned -> Device)", bytes, 1ms);
             model(loop, step);
           })
        .at(0)
        .summary;
  };
  EXPECT_TRUE(has(uploads(512L * 512 * 2), "offloads weights"));
  EXPECT_TRUE(has(uploads(600'000), "B waits for"));
}

TEST(Switches, AnotherOptimizerIsOneCauseWithItsProducts) {
  const auto trains = [](const std::string& optimiser, int products) {
    return [=](EagerLoop& loop, int /*step*/) {
      for (int i = 0; i < 10; ++i) loop.launch({"aten::mm", "", 300us, "nvjet_a"});
      loop.in_annotation("Optimizer.step#" + optimiser + ".step", [&] {
        loop.launch({products > 0 ? "aten::lerp_" : "aten::_fused_adamw_", "", 100us});
        for (int i = 0; i < products; ++i) loop.launch({"aten::mm", "", 50us, "nvjet_b"});
      });
    };
  };
  const auto causes = causes_after(trains("Muon", 40), trains("AdamW", 0));
  ASSERT_EQ(causes.size(), 2);
  EXPECT_EQ(causes[0].summary, "B optimizes with Muon, and A with AdamW: 1 -> 41 kernels per step");
  EXPECT_EQ(causes[0].time, 2ms);
}

TEST(SeveralChanges, EachHasItsRowAndItsOwnLaunchGaps) {
  const auto trains = [](bool is_changed) {
    return [is_changed](EagerLoop& loop, int /*step*/) {
      loop.host_cost = 50us;
      loop.launch(mm(512, 512, 512, 40us)).launch_small(50);
      if (is_changed) {
        loop.launch({"aten::_foreach_norm", "", 20us}).launch({"aten::_foreach_mul_", "", 20us});
        for (int i = 0; i < 20; ++i) loop.launch({"aten::tanh", "", 10us});
      } else {
        loop.launch({"aten::gelu", "", 10us});
      }
      loop.in_annotation("Optimizer.step#AdamW.step", [&] {
        for (int i = 0; i < (is_changed ? 101 : 1); ++i) {
          loop.launch({is_changed ? "aten::addcdiv_" : "aten::_fused_adamw_", "", 10us});
        }
      });
    };
  };
  const auto causes = causes_after(trains(true), trains(false));
  EXPECT_EQ(causes.at(0).summary, "B's optimizer is not fused: 1 -> 101 kernels per step");
  EXPECT_NEAR(to_double(causes.at(0).time), 100 * 50e3, 200e3);
  EXPECT_TRUE(has(causes.at(1).summary, "B runs tanh where A runs gelu"));
  EXPECT_NEAR(to_double(causes.at(1).time), 19 * 50e3, 200e3);
  EXPECT_EQ(causes.at(2).summary, "B clips its gradients by their norm");
}

/// Four kinds of kernel, each of 200 us but for the product, and all `factor` times as long.
Body layers(int count, Nanos product, double factor = 1) {
  const auto slowed = [factor](Nanos time) { return to_nanos(factor * to_double(time)); };
  return [=](EagerLoop& loop, int /*step*/) {
    for (int layer = 0; layer < count; ++layer) {
      loop.launch(mm(512, 512, 512, slowed(product)));
      for (const char* name : {"gelu", "add", "mul"})
        loop.launch({std::string("aten::") + name, inputs({{512, 512}}), slowed(200us), name});
    }
  };
}

TEST(SeveralChanges, WorkBetweenProductsThatRunMoreOftenReplacesNothing) {
  const auto solves = [](int stages, const std::string& bookkeeping) {
    return [=](EagerLoop& loop, int /*step*/) {
      for (int stage = 0; stage < stages; ++stage) {
        loop.launch(mm(512, 512, 512, 100us)).launch({"aten::mul", inputs({{512, 512}}), 200us});
      }
      loop.launch({bookkeeping, inputs({{8}}), 50us});
    };
  };
  const Cause cause = causes_after(solves(15, "aten::gather"), solves(10, "aten::maximum")).at(0);
  EXPECT_EQ(cause.kind, CauseKind::kWorkload);
  EXPECT_NEAR(to_double(cause.time), 1.5e6, 0.06e6);
}

TEST(SeveralChanges, MoreCallsDoNotHideThatEachIsSlower) {
  const auto causes = causes_after(layers(10, 2ms), layers(8, 1ms));
  EXPECT_EQ(causes.at(0).kind, CauseKind::kKernel);
  EXPECT_EQ(causes.at(0).time, 10ms);
  EXPECT_EQ(causes.at(1).kind, CauseKind::kWorkload);
  EXPECT_NEAR(to_double(causes.at(1).time), 2 * 1.6e6, 0.05e6);
}

TEST(SeveralChanges, ASlowerDeviceExplainsNoMoreOfAKernelThanOfTheOthers) {
  const auto causes = causes_after(layers(8, 1200us, 1.2), layers(8, 300us));
  EXPECT_EQ(causes.at(0).kind, CauseKind::kKernel);
  EXPECT_EQ(causes.at(1).kind, CauseKind::kDeviceSpeed);
}

TEST(SeveralChanges, LostSlicesDoNotMakeOneSlowKernelASlowDevice) {
  const auto causes = causes_after(
      [](EagerLoop& loop, int step) {
        for (int layer = 0; layer < 24; ++layer) {
          loop.launch(mm(512, 512, 512, 4ms));
          int place = 0;
          for (const char* name : {"gelu", "add", "mul"}) {
            const Nanos lost = layer == 3 * step + place++ ? 2ms : 0ms;
            loop.launch({std::string("aten::") + name, inputs({{512, 512}}), 200us + lost, name});
          }
        }
      },
      layers(24, 2ms));
  EXPECT_EQ(causes.at(0).kind, CauseKind::kKernel);
  EXPECT_EQ(causes.at(1).kind, CauseKind::kContention);
}

TEST(Records, TheirSettingsClocksAndTenantsAreTiedToTheCause) {
  const Body base = without_shapes("nvjet_a", 2ms, 500);
  const Body slower = without_shapes("nvjet_a", 3ms, 500);
  const auto first_with = [&](const std::function<void(Conditions&)>& change) {
    DiffOptions options;
    options.conditions.a =
        options.conditions.b = {.knows_settings = true, .gpu = {.busy_clock_mhz = 1980}};
    change(options.conditions.b);
    return causes_after(slower, base, options).at(0);
  };
  const Cause tuned = first_with([](Conditions& run) {
    run.facts["CUBLAS_WORKSPACE_CONFIG"].value = ":16:8";
    run.facts["NCCL_ALGO"].value = "Tree";
  });
  ASSERT_EQ(tuned.kind, CauseKind::kKernel);
  EXPECT_EQ(tuned.evidence.at(1).subject + " " + tuned.evidence.at(1).figures,
            "  the runs differ in CUBLAS_WORKSPACE_CONFIG unset -> :16:8");
  EXPECT_FALSE(contains(tuned.evidence.back().subject, "NCCL"));
  const Cause throttled = first_with([](Conditions& run) { run.gpu.busy_clock_mhz = 1320; });
  EXPECT_EQ(throttled.kind, CauseKind::kDeviceSpeed);
  EXPECT_EQ(throttled.evidence.at(1).figures, "1980 -> 1320 MHz");
  EXPECT_EQ(first_with([](Conditions& run) { run.gpu.busy_clock_mhz = 1880; }).kind,
            CauseKind::kKernel);
}

TEST(Records, ATenantExplainsOnlyWhatSlowsEveryKernel) {
  DiffOptions options;
  options.conditions.b.gpu.tenants = {"process 7"};
  const Body base = layers(8, 1ms);
  EXPECT_EQ(causes_after(layers(8, 1ms, 1.5), base, options).at(0).kind, CauseKind::kContention);
  EXPECT_EQ(causes_after(layers(8, 2ms), base, options).at(0).kind, CauseKind::kKernel);
}

TEST(Records, ALowerClockExplainsNoMoreOfALogThanItsRatio) {
  DiffOptions options;
  options.conditions.a.gpu.busy_clock_mhz = 1500;
  options.conditions.b.gpu.busy_clock_mhz = 1000;
  EXPECT_EQ(cause_in_conditions(200ms, 100ms, options).value().time, 50ms);
  EXPECT_FALSE(cause_in_conditions(-20ms, 100ms, options).has_value());
}

}  // namespace
}  // namespace laptime::test
