// Which of a log's progress bars times its training steps, and what such a bar cannot vouch for.
#include <fmt/format.h>

#include "support/logged.h"

namespace laptime::test {
namespace {

std::string tqdm_at(const std::string& description, int count, int total, double seconds,
                    const std::string& figures = "") {
  const auto whole = static_cast<int>(seconds);
  return fmt::format("\r{}{}{:3}%|#   | {}/{} [{:02}:{:02}<00:00, ?it/s{}]", description,
                     description.empty() ? "" : ": ", 100 * count / total, count, total, whole / 60,
                     whole % 60, figures);
}

/// Draws a whole bar, each of whose counts takes `each` seconds.
std::string tqdm_loop(const std::string& description, int total, double each,
                      const std::string& figures = "") {
  std::string text;
  for (int count = 0; count <= total; ++count) {
    text += tqdm_at(description, count, total, count * each, figures);
  }
  return text + "\n";
}

/// Draws a Trainer's bar up to step 60, with `line` after every twentieth step.
std::string trainer_to_step_60(int total, double each,
                               const std::string& line = "{'loss': 1.5, 'epoch': 0.1}") {
  std::string text;
  for (int step = 0; step <= 60; ++step) {
    text += tqdm_at("", step, total, step * each);
    if (step > 0 && step % 20 == 0) text += fmt::format("\n{}\n", line);
  }
  return text;
}

/// Two epochs: 100 steps of 1 s, and then `other_total` counts of 0.5 s.
std::string two_loops_an_epoch(const char* training, const char* other, int other_total) {
  std::string log;
  for (int epoch = 1; epoch <= 2; ++epoch) {
    log += tqdm_loop(fmt::format(fmt::runtime(training), epoch), 100, 1, ", loss=1");
    log += tqdm_loop(fmt::format(fmt::runtime(other), epoch), other_total, 0.5, ", loss=1");
  }
  return log;
}

bool is_refused_as_unclear(const std::string& log) {
  return has(refusal_of(log), "it is not plain that one of them times the training steps");
}

TEST(TrainingBar, IsNotPooledWithValidation) {
  for (const auto& [training, other] : {std::pair("Train Epoch {}", "Valid Epoch {}"),
                                        {"Epoch {} [Train]", "Epoch {} [Val]"},
                                        {"[Train {}/2]", "[Val {}/2]"},
                                        {"train_epoch {}", "val_epoch {}"}}) {
    for (const int total : {100, 400}) {
      EXPECT_EQ(step_seconds(steps_in(two_loops_an_epoch(training, other, total))), 1) << other;
    }
  }
}

TEST(TrainingBar, OfTwoThatMayBeItNeitherIsTaken) {
  EXPECT_TRUE(is_refused_as_unclear(two_loops_an_epoch("Epoch {} fit", "Epoch {} holdout", 100)));
  EXPECT_TRUE(is_refused_as_unclear(two_loops_an_epoch("Epoch {}", "Epoch {}", 400)));
  EXPECT_TRUE(is_refused_as_unclear(two_loops_an_epoch("", "", 400)));
  EXPECT_EQ(step_seconds(steps_in(tqdm_loop("Epoch 1", 100, 1) + tqdm_loop("Epoch 2", 99, 1))), 1);
}

TEST(TrainingBar, ALossOrTheWordTrainDoesNotMakeOne) {
  EXPECT_TRUE(is_refused_as_unclear(tqdm_loop("", 200, 1, ", val_loss=0.3")));
  for (const char* work : {"Perplexity", "Quantizing layers", "Extracting features (train)"}) {
    EXPECT_TRUE(is_refused_as_unclear(tqdm_loop(work, 200, 1, ", loss=2"))) << work;
  }
  EXPECT_TRUE(has(refusal_of(tqdm_loop("Valid Epoch 1", 200, 1, ", loss=2")), "--pattern"));
  EXPECT_EQ(step_seconds(steps_in(tqdm_loop("", 200, 1, ", loss=2"))), 1);
  EXPECT_EQ(step_seconds(steps_in(tqdm_loop("my-lora", 200, 1, ", loss=2, lr=1e-4"))), 1);
}

TEST(TrainingBar, IsNotTheOneAroundTheLoops) {
  std::string log = tqdm_at("Training", 0, 60, 0);
  for (int epoch = 1; epoch <= 3; ++epoch) {
    log += tqdm_loop("Batches", 100, 0.5, ", loss=2");
    log += tqdm_at("Training", epoch, 60, 52 * epoch);
  }
  EXPECT_EQ(step_seconds(steps_in(log)), 0.5);
  EXPECT_TRUE(is_refused_as_unclear(tqdm_loop("Training", 10, 30, ", loss=2")));
}

TEST(TrainersBar, IsTheOneThatGoesOnPastItsLosses) {
  const std::string training = trainer_to_step_60(200, 2);
  for (const char* work : {"Train dataset reference log probs", "Applying chat template", ""}) {
    EXPECT_EQ(step_seconds(steps_in(tqdm_loop(work, 500, 1) + training)), 2) << work;
  }
  for (const int total : {200, 400}) {
    EXPECT_EQ(step_seconds(steps_in(training + tqdm_loop("", total, 1))), 2) << total;
  }
  EXPECT_TRUE(is_refused_as_unclear(tqdm_loop("", 500, 1) + "{'loss': 1.5, 'epoch': 0.1}\n"));
}

TEST(TrainersBar, MayHaveANameAndNoLinesOfLosses) {
  const std::string start = "Total optimization steps = 20\n" + tqdm_loop("Caching latents", 20, 9);
  EXPECT_EQ(step_seconds(steps_in(start + tqdm_loop("Steps", 20, 3))), 3);
  EXPECT_EQ(step_seconds(steps_in(start + tqdm_loop("Epoch 1", 80, 1))), 1);
}

TEST(TrainersBar, ALastEvaluationIsNoPartOfItsSteps) {
  for (const char* line : {"{'loss': 1.5, 'epoch': 0.1}", ""}) {
    const std::string log = trainer_to_step_60(60, 5, line) + tqdm_at("", 60, 60, 400) +
                            "\n{'train_runtime': 400.0, 'train_steps_per_second': 0.15}\n";
    EXPECT_EQ(step_seconds(steps_in(log)), 5) << line;
  }
}

TEST(TrainersBar, EvaluationsWithinItShowItAndOneAfterItDoesNot) {
  const std::string line = "{'eval_loss': 3.2, 'eval_runtime': 5.3, 'epoch': 0.05}";
  EXPECT_EQ(step_seconds(steps_in(trainer_to_step_60(1000, 2, line))), 2);
  EXPECT_TRUE(is_refused_as_unclear(tqdm_loop("", 100, 1) + line + "\n"));
}

TEST(RecordedBars, CannotClearARunThatTookLonger) {
  const Scratch scratch;
  scratch.write("bar", tqdm_loop("Epoch 1", 100, 1));
  ASSERT_EQ(scratch.run("for side in a b c; do laptime run -o $side -- cat bar; done").status, 0);
  for (const auto& [side, seconds] : {std::pair("a", 100), {"b", 300}, {"c", 101}}) {
    ASSERT_EQ(scratch
                  .run(fmt::format(R"(sed -i 's/"wall_ns": [0-9]*/"wall_ns": {}000000000/' )"
                                   "$(find {} -name run.json)",
                                   seconds, side))
                  .status,
              0);
  }
  const Outcome slower = scratch.run("laptime diff a b --fail-above 5%");
  EXPECT_EQ(slower.status, 1);
  EXPECT_TRUE(has(slower.out, " per run")) << slower.out;
  const Outcome level = scratch.run("laptime diff a c --fail-above 5%");
  EXPECT_EQ(level.status, 0);
  EXPECT_TRUE(has(level.out, " per step")) << level.out;
  EXPECT_TRUE(has(scratch.run("laptime compare b a").err, "wall-differs"));
  EXPECT_TRUE(has(scratch.run("laptime compare a b").out, "300 s"));
  EXPECT_TRUE(has(scratch.run("laptime compare a c").out, " per step"));
}

}  // namespace
}  // namespace laptime::test
