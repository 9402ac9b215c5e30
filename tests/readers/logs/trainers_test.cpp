// The traps in the lines of Megatron, NeMo, MaxText, torchtitan, vLLM-Omni and nanoGPT.
#include <fmt/format.h>

#include "laptime/base/text.h"
#include "support/logged.h"

namespace laptime::test {
namespace {

TEST(MaxText, AShortSecondStepIsWarmUpThoughTheFirstIsNotSlow) {
  std::string log;
  int step = 0;
  for (const double seconds : {10.1, 0.4, 10.0, 10.0, 10.0, 10.0}) {
    log += fmt::format("completed step: {}, seconds: {}, loss: 5\n", step++, seconds);
  }
  EXPECT_EQ(step_seconds(steps_in(log)), 10);
}

std::string iteration_line(int number, double ms, const std::string& clock = "") {
  return fmt::format(
      "{} iteration {:8}/ 900 | elapsed time per iteration (ms): {:.1f} | lm loss: 1 |\n",
      clock.empty() ? "" : " [2026-12-01 " + clock + "]", number, ms);
}

TEST(Megatron, TheSecondLineIncludesTheFirstIterationAgain) {
  for (const int start : {0, 500}) {
    const Json each = steps_in(iteration_line(start + 1, 61000) + iteration_line(start + 2, 31000) +
                               iteration_line(start + 3, 1000) + iteration_line(start + 4, 1000));
    const Json tens = steps_in(iteration_line(start + 1, 61000) + iteration_line(start + 10, 7000) +
                               iteration_line(start + 20, 1000) + iteration_line(start + 30, 1000));
    for (const Json& run : {each, tens}) {
      EXPECT_EQ(run["compile_ns"], 60'000'000'000) << start;
      EXPECT_EQ(run["steps"]["warmup"], 1) << start;
    }
  }
}

TEST(Megatron, TimestampsShowASecondIterationThatReallyIsSlow) {
  const Json run =
      steps_in(iteration_line(1, 61000, "10:00:00") + iteration_line(2, 31000, "10:00:31") +
               iteration_line(3, 1000, "10:00:32") + iteration_line(4, 1000, "10:00:33"));
  EXPECT_EQ(run["compile_ns"], 90'000'000'000);
}

TEST(Megatron, BridgesFirstRankHasItsOwnLine) {
  const auto line = [](const char* seconds) {
    return fmt::format("Step Time : {}s GPU utilization: 500.0MODEL_TFLOP/s/GPU\n", seconds);
  };
  const std::string log = line("30.00") + line("2.50") + line("2.50");
  EXPECT_EQ(step_seconds(steps_in(log)), 2.5);
  EXPECT_EQ(steps_in(log)["tflops"], 500);
  EXPECT_EQ(step_seconds(steps_in(log + iteration_line(3, 2504))), 2.504);
}

TEST(Megatron, AnotherNodesLogSaysWhereTheStepsAre) {
  EXPECT_TRUE(
      has(refusal_of("[before the start of training step] datetime: 2026-03-20\n"), "last node"));
}

TEST(Torchtitan, TheLossIsThatOfTheLastStage) {
  std::string log;
  for (const int step : {1, 2}) {
    for (const auto& [rank, loss] : {std::pair(0, -1.0), {7, 8.5}}) {
      log += fmt::format("[rank{}]:[titan] 2030-01-01 10:0{}:01,500 - step: {}  loss: {}  tps: 8\n",
                         rank, step, step, loss);
    }
  }
  EXPECT_EQ(steps_in(log)["rows"][0]["loss"], 8.5);
  EXPECT_EQ(steps_in(filtered(log, "grep rank0"))["rows"][0]["loss"], nullptr);
}

TEST(Torchtitan, ACrashBeforeTheFirstStepIsNamed) {
  EXPECT_TRUE(
      has(refusal_of("Training starts at step 1\ntorch.OutOfMemoryError: CUDA out of memory\n"),
          "crashed before its first step: torch.OutOfMemoryError"));
}

TEST(Omni, AStreamingRequestEndsWithItsLastOutput) {
  const auto line = [](double preprocess, double total) {
    return fmt::format(
        "DiffusionEngine.step_streaming breakdown: preprocess={} ms, "
        "add_req_and_wait={} ms, postprocess=900.00 ms, total={} ms\n",
        preprocess, total - 1000, total);
  };
  EXPECT_EQ(step_seconds(steps_in(line(1, 14000))), 14);
  EXPECT_EQ(codes_in(steps_in(line(1, 14000))), Strings{});
  const Json run = steps_in(line(1, 7000) + line(1, 14000) + line(2, 7000) + line(2, 14000));
  EXPECT_EQ(run["steps"]["durations_ns"], Json::array({14'000'000'000, 14'000'000'000}));
}

enum class NemoPrints : std::uint8_t { kStepLines, kBar, kDlLogger, kDlLoggerJson };

/// A first step of 20 s, and then steps of 4 s, each printed as the mean of the last `window`.
std::string nemo_log(NemoPrints prints, int window, int steps = 15) {
  std::string log;
  std::string figures;
  for (int step = 0; step < steps; ++step) {
    const double mean = step < window ? (20.0 + 4 * step) / (step + 1) : 4;
    if (prints == NemoPrints::kStepLines) {
      log += fmt::format(
          "Training epoch 0, iteration {0}/99 | global_batch_size: 64 | global_step: {0} | "
          "reduced_train_loss: 9 | train_step_timing in s: {1:.4} | consumed_samples: 64\n",
          step, mean);
    } else if (prints == NemoPrints::kDlLogger) {
      log += fmt::format(
          "DLL 2025-06-12 22:13:05.5 - {0} global_step : {0}.0  train_step_timing in s : {1}  "
          "epoch : 0\n",
          step, mean);
    } else if (prints == NemoPrints::kDlLoggerJson) {
      log += fmt::format(R"(DLLL {{"step": {}, "data": {{"train_step_timing in s": {}}}}})", step,
                         mean) +
             '\n';
    } else {
      const std::string bar = fmt::format("\rEpoch 0: :  5%|#  | {}/99 [00:41<13:13", step + 1);
      log += fmt::format("{}{}]", bar, figures);
      figures = fmt::format(
          ", v_num=0, reduced_train_loss=9.000, global_step={}.000, train_step_timing in s={:.3}",
          step, mean);
      log += fmt::format("{}{}]\n", bar, figures);
    }
  }
  return log;
}

TEST(Nemo, EachFormGivesTheStepWhateverItsWindow) {
  for (const NemoPrints prints : {NemoPrints::kStepLines, NemoPrints::kBar, NemoPrints::kDlLogger,
                                  NemoPrints::kDlLoggerJson}) {
    for (const auto& [window, steps] : {std::pair(1, 15), {5, 15}, {5, 4}, {10, 23}}) {
      const Json run = steps_in(nemo_log(prints, window, steps));
      SCOPED_TRACE(nemo_log(prints, window, steps));
      EXPECT_NEAR(step_seconds(run), 4, 0.005);
      EXPECT_NEAR(run["compile_ns"], 16e9, 0.01e9);
      EXPECT_EQ(run["steps"]["warmup"], 1);
    }
  }
}

TEST(Nemo, AStatedWindowNeedsNoSlowStep) {
  const std::string log = filtered(nemo_log(NemoPrints::kStepLines, 1, 16), "tail -n +2");
  EXPECT_EQ(steps_in(log)["steps"]["steady"], 15);
  EXPECT_EQ(steps_in("  step_timing_kwargs:\n    sync_cuda: true\n    buffer_size: 5\n" +
                     log)["steps"]["steady"],
            4);
}

TEST(Nemo, IsReadHoweverSaved) {
  expect_same_however_saved(nemo_log(NemoPrints::kStepLines, 1));
  expect_same_however_saved(nemo_log(NemoPrints::kBar, 5));
}

TEST(Nemo, AutoModelsTimeIsThatOfItsTimestamps) {
  std::string log;
  for (int step = 0; step <= 20; ++step) {
    const int seconds = step * 5 / 2;
    log += fmt::format(
        "2026-08-10 15:55:{:02} | INFO | root | step {} | epoch 0 | loss 0.6974 | grad_norm 1.5 | "
        "mem 2.00 GiB | tps 8000.00(1000.00/gpu) | num_label_tokens 21541\n",
        seconds, step);
  }
  const Json run = steps_in(log);
  EXPECT_EQ(step_seconds(run), 2.5);
  EXPECT_EQ(run["tokens_per_sec"], 1000);
  EXPECT_EQ(run["peak_memory_bytes"], 2LL << 30);
  EXPECT_EQ(run["spikes"].size(), 0);
  expect_same_however_saved(log);
}

/// 30 s to compile, a reset after step 10, then 100 ms a step, with a line for every 50.
std::string speedrun_log() {
  std::string log =
      "print0(f\"step:{step}/{n} train_time:{t:.0f}ms\")\nstep:0/500 val_loss:16 train_time:0ms\n";
  for (int step = 1; step <= 500; step += step < 50 ? 1 : 50) {
    const int total = step <= 10 ? 30'000 + 100 * step : 100 * (step - 10) - 40;
    log += fmt::format("step:{}/500 train_loss:4.5 train_time:{}ms step_avg:nanms\n", step, total);
    if (step % 100 == 0)
      log += fmt::format("step:{}/500 val_loss:4 train_time:{}ms\n", step, total + 40);
  }
  return log;
}

TEST(Speedruns, StepsComeFromTheRunningTotal) {
  const Json run = steps_in(speedrun_log());
  EXPECT_EQ(step_seconds(run), 0.1);
  EXPECT_EQ(run["steps"]["warmup"], 10);
  EXPECT_EQ(run["compile_ns"], 30'000'000'000);
  EXPECT_EQ(run["rows"].back()["covers"], 50);
  EXPECT_EQ(codes_in(run), Strings{});
  EXPECT_EQ(step_seconds(steps_in(filtered(speedrun_log(), "grep val_loss | tail -n +2"))), 0.1);
  expect_same_however_saved(speedrun_log());
}

TEST(Speedruns, APatternReadsARunningTotalToo) {
  for (const char* group : {"total_ms", "ms"}) {
    const Json run =
        steps_in(speedrun_log(),
                 fmt::format(R"(--pattern 'step:(?P<step>\d+).*train_time:(?P<{}>\d+)')", group));
    EXPECT_EQ(step_seconds(run), 0.1) << group;
  }
  const Json run = steps_in("0 at 00:00\n10 at 00:50\n30 at 02:30\n",
                            R"(--pattern '(?P<step>\d+) at (?P<total_seconds>\S+)')");
  EXPECT_EQ(step_seconds(run), 5);
}

TEST(NanoGpt, ItAndItsDescendantsTimeEachStep) {
  for (const char* line :
       {"iter {}: loss 3.1459, time {:.2f}ms, mfu 33.10%\n",
        "step {:4}/200 | loss 9.1 (+nanz)| norm 2.1 (+nanz)| lr 6.00e-06 | {:.2f} ms | 50.0% bf16 "
        "MFU | 9 tok/s\n",
        "step {:4}/200 | train loss 9.1 | norm 2.1 | lr 6.00e-06 | ({:.2f} ms | 9 tok/s)\n",
        "step {}: train loss 5.3 (took {:f} ms)\n",
        "step {:05}/21400 (0.05%) | loss: 7.1 | lrm: 1.00 | dt: {:.2f}ms | tok/sec: 1,090 | "
        "bf16_mfu: 50.00 | epoch: 1\n"}) {
    std::string log;
    for (int step = 0; step < 4; ++step)
      log += fmt::format(fmt::runtime(line), step, step == 0 ? 9000.0 : 250.0);
    const Json run = steps_in(log);
    EXPECT_EQ(step_seconds(run), 0.25) << line;
    EXPECT_EQ(run["mfu"], contains(line, "bf16") ? Json(0.5) : Json()) << line;
  }
}

TEST(NanoGpt, AStepThatEvaluatesIsLeftOut) {
  const std::string log =
      "iter 230: loss 2, time 20.00ms\niter 240: loss 2, time 20.00ms\n"
      "step 250: train loss 1.9, val loss 2.0\niter 250: loss 2, time 3020.00ms\n"
      "iter 260: loss 2, time 20.00ms\n";
  EXPECT_EQ(step_seconds(steps_in(log)), 0.02);
  expect_same_however_saved(log);
}

}  // namespace
}  // namespace laptime::test
