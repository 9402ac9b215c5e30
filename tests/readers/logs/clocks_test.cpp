// Logs in which no line is a step's time: a Trainer's totals, progress bars and wall times.
#include <fmt/format.h>

#include "laptime/commands/export/event_file.h"
#include "support/logged.h"

namespace laptime::test {
namespace {

/// A loss of 2 up to step 500, and of 1 from there.
Json trainer_state(int steps, Json totals) {
  Json history = Json::array();
  for (int step = 100; step <= steps; step += 100) {
    history.push_back({{"step", step}, {"loss", step <= 500 ? 2 : 1}});
  }
  if (!totals.is_null()) {
    totals["step"] = steps;
    history.push_back(totals);
  }
  return {{"global_step", steps}, {"log_history", history}, {"save_steps", 300}};
}

Json trainer_totals(double seconds, double rate, double loss) {
  return {{"train_runtime", seconds}, {"train_steps_per_second", rate}, {"train_loss", loss}};
}

TEST(TrainerState, IsOneMeanWhoseNoiseAndWarmUpAreUnknown) {
  const std::string state = trainer_state(1000, trainer_totals(5000, 0.2, 1.5)).dump(2) + "\n";
  const Json run = steps_in(state);
  EXPECT_EQ(step_seconds(run), 5);
  for (const char* key : {"variation", "median_ns", "max_ns", "compile_ns"})
    EXPECT_EQ(run[key], nullptr) << key;
  EXPECT_EQ(run["steps"]["warmup"], nullptr);
  expect_same_however_saved(state, false);
  EXPECT_EQ(step_seconds(steps_in(filtered(state, R"(sed 's/.*/\x1b[32m&\x1b[0m/')"))), 5);
  EXPECT_EQ(codes_in(steps_in(filtered(state, R"(sed 's/"loss": 1/"loss": NaN/')"))),
            Strings{"loss-not-finite"});
  EXPECT_EQ(step_seconds(steps_in(R"({"log_history": [{"train_runtime": 8, "step": 4}]})")), 2);
  EXPECT_TRUE(has(refusal_of(state.substr(0, 200)), "cut short"));
}

TEST(TrainerState, AfterAResumeItsTimeIsOfTheLastProcess) {
  // Steps 601 to 1,000 took 2,000 s. Older versions divide by all the steps, and newer ones do not.
  for (const Json& totals : {trainer_totals(2000, 0.5, 0.4), trainer_totals(2000, 0.2, 1)}) {
    const Json run = steps_in(trainer_state(1000, totals).dump());
    EXPECT_EQ(step_seconds(run), 5) << totals;
    EXPECT_EQ(codes_in(run), Strings{"resumed"});
  }
  for (const double loss : {0.0, 0.35}) {
    EXPECT_TRUE(has(refusal_of(trainer_state(1000, trainer_totals(2, 500, loss)).dump()),
                    "after a resume"));
  }
}

TEST(TrainerState, AnEarlyStopOrALowLastLossIsNoResume) {
  EXPECT_EQ(step_seconds(steps_in(trainer_state(1000, trainer_totals(5000, 2, 1.5)).dump())), 5);
  EXPECT_EQ(step_seconds(steps_in(trainer_state(190, trainer_totals(950, 0.2, 1.1)).dump())), 5);
}

TEST(TrainerState, ACheckpointHasATimeOnlyIfTokensWereCounted) {
  Json state = trainer_state(500, {});
  EXPECT_TRUE(has(refusal_of(state.dump()), "as in a checkpoint, and has no time"));
  for (Json& entry : state["log_history"])
    entry["train_runtime"] = 900 + 5 * entry["step"].get<int>();
  const Scratch scratch;
  ASSERT_EQ(scratch.run("mkdir -p out/checkpoint-400 out/checkpoint-500").status, 0);
  scratch.write("out/checkpoint-500/trainer_state.json", state.dump());
  state["log_history"].erase(4);
  scratch.write("out/checkpoint-400/trainer_state.json", state.dump());
  const Json run = scratch_json(scratch, "laptime steps out");
  EXPECT_EQ(step_seconds(run), 5);
  EXPECT_EQ(run["compile_ns"], 900'000'000'000);
  EXPECT_EQ(run["rows"].size(), 5);
}

TEST(TrainerState, AShortRunsWarmUpCannotPassALongRunThroughTheGate) {
  const Scratch scratch;
  // Each warms up for 100 s. A step takes 4 s in the short run, and 4.9 s in the long one.
  scratch.write("short.json", trainer_state(100, {{"train_runtime", 500}}).dump());
  scratch.write("long.json", trainer_state(1000, {{"train_runtime", 5000}}).dump());
  scratch.write("slow.json", trainer_state(1000, {{"train_runtime", 7000}}).dump());
  scratch.write("slowest.json", trainer_state(100, {{"train_runtime", 7000}}).dump());
  const auto gate = [&](const std::string& paths) {
    return scratch_json(scratch, "laptime diff --fail-above 5% " + paths);
  };
  EXPECT_EQ(gate("short.json long.json")["verdict"], "unsure");
  EXPECT_EQ(gate("short.json long.json")["gate"]["passed"], false);
  EXPECT_EQ(gate("short.json slow.json")["verdict"], "slower");
  EXPECT_EQ(gate("long.json slow.json")["gate"]["passed"], false);
  EXPECT_EQ(gate("long.json slowest.json")["verdict"], "slower");
  const Json same = gate("long.json long.json");
  EXPECT_EQ(same["interval"], nullptr);
  EXPECT_EQ(same["gate"]["passed"], true);
  EXPECT_TRUE(has(same["gate"]["reason"], "neither its noise nor its warm-up"));
  EXPECT_EQ(scratch_json(scratch, "laptime compare long.json slow.json")["rows"][1]["verdict"],
            "slower");
}

std::string drawn_bar(const std::string& description, int count, int total, double seconds,
                      const std::string& rest = "9.99s/it") {
  const auto whole = static_cast<int>(seconds);
  return fmt::format("\r{}{:3}%|██▌   | {}/{} [{:02}:{:02}<00:00, {}]", description,
                     100 * count / total, count, total, whole / 60, whole % 60, rest);
}

/// A first step of 62 s and then steps of 2 s, up to step 100, beside bars of other work.
std::string trainer_console(int resumed_at) {
  std::string log =
      drawn_bar("Loading checkpoint shards: ", 4, 4, 900) + "\n" + drawn_bar("", 0, 100, 0);
  for (int step = resumed_at + 1; step <= 100; ++step) {
    log += drawn_bar("", step, 100, 60 + 2 * (step - resumed_at));
    if (step % 10 == 0) log += "\n{'loss': 1.5, 'epoch': 0.1}\n" + drawn_bar("", 3, 7, 1) + "\n";
  }
  return log;
}

TEST(TrainerConsole, ItsBarShowsWarmUpAndItsTotalDoesNot) {
  const std::string totals =
      "{'train_runtime': '260', 'train_steps_per_second': '0.385', 'train_loss': '1.5'}\n";
  const Json run = steps_in(trainer_console(0) + totals);
  EXPECT_EQ(step_seconds(run), 2);
  EXPECT_EQ(run["compile_ns"], 60'000'000'000);
  EXPECT_EQ(step_seconds(steps_in(totals)), 2.6);
  EXPECT_EQ(steps_in(totals)["steps"]["warmup"], nullptr);
  expect_same_however_saved(trainer_console(0) + totals);
}

TEST(TrainerConsole, ABatchJobsTwoStreamsAreOneRun) {
  const Scratch scratch;
  scratch.write("job.err",
                "Total optimization steps = 100\n" + filtered(trainer_console(0), "grep -v loss"));
  scratch.write("job.out", "{'train_runtime': 260.0, 'train_steps_per_second': 0.385}\n");
  EXPECT_EQ(step_seconds(scratch_json(scratch, "laptime steps .")), 2);
}

TEST(TrainerConsole, StepsBeforeAResumeTookNoTime) {
  EXPECT_EQ(step_seconds(steps_in(trainer_console(60))), 2);
  const std::string losses =
      "{'loss': 1.0, 'epoch': 0.8}\n{'loss': 1.1, 'epoch': 0.9}\n{'loss': 1.0, 'epoch': 1.0}\n";
  const std::string totals =
      "{'train_runtime': 60.0, 'train_steps_per_second': 1.667, 'train_loss': 0.31}\n";
  EXPECT_TRUE(has(refusal_of(losses + totals), "as after a resume"));
  EXPECT_EQ(step_seconds(steps_in("Continuing training from global step 70\n" + losses + totals)),
            2);
  EXPECT_TRUE(has(refusal_of(losses), "neither its progress bar nor its train_runtime"));
}

TEST(ProgressBars, EpochsFollowOneAnother) {
  std::string log;
  for (int epoch = 0; epoch < 20; ++epoch) {
    for (int step = 0; step <= 50; step += 5) {
      log +=
          drawn_bar(fmt::format("Epoch {}: ", epoch), step, 50, step * 0.125, "8.00it/s, loss=2.1");
    }
    log += drawn_bar("Validation: ", 50, 50, 30) + "\n";
  }
  const Json run = steps_in(log);
  EXPECT_NEAR(step_seconds(run), 0.125, 1e-6);
  EXPECT_EQ(run["rows"].back()["step"], 1000);
  EXPECT_EQ(codes_in(run), Strings{});
  expect_same_however_saved(log);
}

TEST(ProgressBars, ThoseThatMayCountOtherThingsAreRefused) {
  std::string bare;
  std::string epochs;
  for (int count = 0; count <= 10; ++count) {
    bare += drawn_bar("", count, 10, 30 * count);
    epochs +=
        drawn_bar(fmt::format("Epoch {}: ", count), count, 10, 30 * count, "30.00s/it, loss=1");
  }
  EXPECT_TRUE(has(refusal_of(bare), "it is not plain that one of them"));
  EXPECT_TRUE(has(refusal_of(epochs), "it is not plain that one of them"));
  EXPECT_EQ(
      step_seconds(steps_in(bare, R"(--pattern '(?P<step>\d+)/10 \[(?P<total_seconds>[\d:]+)<')")),
      30);
}

/// 41 points, `stride` apart, of which each `burst` are written together. A point takes 2 s.
std::string wall_time_events(const std::map<std::string, double>& scalars, std::int64_t stride,
                             int burst = 1) {
  std::string file = event_file_header(0);
  for (int point = 0; point <= 40; ++point) {
    const int written = (point + burst - 1) / burst * burst;
    file += scalars_event(1e9 + 2 * written + 1e-5 * (point - written), point * stride, scalars);
  }
  return file;
}

TEST(WallTimes, ShowWhatTorchtitanDividedItsFirstIntervalsBy) {
  // Step 1 takes 50 s and the others 2 s. Steps 2 to 10 are nine, and not ten.
  for (const auto& [first, second] : {std::pair(5.0, 1.8), std::pair(50.0, 2.0)}) {
    const std::string tag = "time_metrics/end_to_end(s)";
    const Json run = steps_in(event_file_header(0) + scalars_event(1e9, 1, {{tag, first}}) +
                              scalars_event(1e9 + 18, 10, {{tag, second}}) +
                              scalars_event(1e9 + 38, 20, {{tag, 2}}));
    EXPECT_NEAR(step_seconds(run), 2, 1e-6);
  }
}

TEST(WallTimes, ATrainersTotalsAloneGiveTheMeanOfItsRun) {
  const std::string file =
      event_file_header(0) +
      scalars_event(1e9, 300, {{"train/train_runtime", 150}, {"train/train_steps_per_second", 2}});
  EXPECT_EQ(step_seconds(steps_in(file)), 0.5);
  EXPECT_EQ(step_seconds(steps_in(file, "--tag train/train_runtime")), 0.5);
}

TEST(WallTimes, GiveTheTimeOfAStepOrElseOfAPoint) {
  EXPECT_EQ(step_seconds(steps_in(wall_time_events({{"loss", 1}}, 10))), 0.2);
  const Json trainer = steps_in(wall_time_events({{"train/loss", 1}, {"train/epoch", 1}}, 16));
  EXPECT_EQ(step_seconds(trainer), 0.125);
  EXPECT_EQ(codes_in(trainer), Strings{});
  const Scratch scratch;
  scratch.write("a", wall_time_events({{"loss", 1}}, 128));
  scratch.write("b", wall_time_events({{"loss", 1}}, 64));
  EXPECT_TRUE(scratch.run("laptime steps a").out.starts_with("2.000 s per logged point"));
  const Json change = scratch_json(scratch, "laptime diff a b --fail-above 5%");
  EXPECT_EQ(change["verdict"], "unsure");
  EXPECT_EQ(change["gate"]["passed"], false);
}

TEST(WallTimes, OnlyTheEndOfABurstCounts) {
  const Json run = steps_in(wall_time_events({{"loss", 1}}, 1, 10));
  EXPECT_EQ(run["steps"]["durations_ns"], Json(std::vector(4, 2'000'000'000)));
}

TEST(WallTimes, ThoseThatShowNoStepAreRefused) {
  const std::string epochs = refusal_of(wall_time_events({{"Loss/train", 1}, {"Loss/val", 1}}, 1));
  EXPECT_TRUE(has(epochs, "once an epoch"));
  EXPECT_TRUE(has(epochs, "'Loss/train' (41 points"));
  std::string at_once = event_file_header(0);
  for (int step = 0; step < 50; ++step)
    at_once += scalars_event(1e9 + 1e-4 * step, step, {{"loss", 1}});
  EXPECT_TRUE(has(refusal_of(at_once), "all at once"));
}

TEST(WallTimes, TheyAndBarsGiveWayToAnyOtherLog) {
  const Scratch scratch;
  ASSERT_EQ(scratch.run("mkdir -p run/tb").status, 0);
  scratch.write("run/tb/events.out.tfevents.1", wall_time_events({{"loss", 1}}, 1));
  scratch.write("run/stderr.log", drawn_bar("Epoch 0: ", 10, 10, 30));
  scratch.write("run/stdout.log", "completed step: 1, seconds: 7, loss: 1\n");
  EXPECT_EQ(step_seconds(scratch_json(scratch, "laptime steps run")), 7);
}

}  // namespace
}  // namespace laptime::test
