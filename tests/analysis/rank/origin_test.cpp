// Where in the program time and memory went.
#include <fmt/format.h>

#include "support/checks.h"

namespace laptime::test {
namespace {

std::string sequence(int number) {
  return fmt::format(R"("Sequence number": {})", number);
}

TEST(Origin, IsTheModulePathAndTheUsersOwnLine) {
  TraceBuilder builder;
  builder.frame("nn.Module: Block_3", 0us, 50us).frame("model.py(41): forward", 1us, 48us);
  builder.frame("nn.Module: Linear_12", 2us, 40us)
      .frame("torch/nn/modules/linear.py(124): forward", 3us, 30us);
  builder.op("aten::addmm", 5us, 10us, sequence(7)).launch(6us).kernel("k", 10us, 5us);
  builder.thread(2).op("AddmmBackward0", 100us, 20us, sequence(7));
  builder.op("aten::mm", 101us, 9us).launch(102us).kernel("k", 110us, 5us);
  const Job job = builder.job();
  for (const char* operation : {"addmm", "mm"}) {
    EXPECT_EQ(line_of(job, operation).places.at(0).name, "Block/Linear");
    EXPECT_EQ(line_of(job, operation).sources.at(0).name, "model.py:41 forward");
  }
  EXPECT_EQ(line_of(job, "mm").forward.at(0).name, "aten::addmm");
}

TEST(Origin, TheBackwardOfUnfusedAttentionIsAttentions) {
  const Shape shape{1, 2, 8, 4};
  TraceBuilder builder;
  builder.annotation("encoder", 0us, 30us);
  builder.op("aten::scaled_dot_product_attention", 0us, 30us, inputs({shape, shape, shape}));
  builder.op("aten::_scaled_dot_product_attention_math", 1us, 28us);
  builder.op("aten::bmm", 2us, 5us, sequence(1)).launch(3us).kernel("k", 5us, 5us);
  builder.op("aten::_softmax", 10us, 5us, sequence(2)).launch(11us).kernel("k", 15us, 5us);
  for (const int node : {2, 1}) {
    const Nanos start = 200us - node * 50us;
    builder.op("SomeBackward0", start, 20us, sequence(node)).op("aten::mul", start + 1us, 9us);
    builder.launch(start + 2us).kernel("k", start + 5us, 7us);
  }
  const Line line = line_of(builder.job(), "attention_backward");
  EXPECT_EQ(line.time, 14us);
  EXPECT_EQ(line.calls, 1);
  EXPECT_EQ(line.key.shapes, Shapes{shape});
  EXPECT_EQ(line.places.at(0).name, "encoder");
}

TEST(Origin, OfAStallIsTheFunctionThatFilledIt) {
  TraceBuilder builder = steps_of({100us}).step(100us, 9000us);
  builder.frame("data.py(7): fetch", 110us, 8000us)
      .frame("<built-in function sleep>", 120us, 7900us);
  builder.launch(9000us).kernel("work", 9005us, 50us);
  const Line line = line_of(builder.job(), "host-stall");
  EXPECT_EQ(line.operators.at(0).name, "<built-in function sleep>");
  EXPECT_EQ(line.sources.at(0).name, "data.py:7 fetch");
}

TEST(Memory, ThePeakAndWhatWasLiveAtIt) {
  TraceBuilder builder = steps_of({100us});
  std::int64_t allocated = 1000;
  const auto change = [&](Nanos time, int address, std::int64_t bytes, int type = 1) {
    if (type == 1) allocated += bytes;
    builder.raw(fmt::format(
        R"({{"ph": "i", "name": "[memory]", "pid": 40, "tid": 1, "ts": {}, "args": {{"Bytes": {}, "Addr": {}, )"
        R"("Total Allocated": {}, "Total Reserved": 4096, "Device Type": {}, "Device Id": 0}}}})",
        TraceBuilder::timestamp(time), bytes, address, type == 1 ? allocated : bytes, type));
  };
  builder.op("aten::linear", 10us, 10us).op("aten::empty", 11us, 2us).op("aten::relu", 30us, 10us);
  change(12us, 1, 300);
  change(15us, 2, 50);
  change(16us, 2, -50);
  change(31us, 2, 200);
  change(50us, 1, -300);
  change(60us, 9, 99999, 0);
  const Job job = builder.job();
  const MemoryProfile& memory = job.profile.ranks[0].memory.at(0);
  EXPECT_EQ(memory.peak_allocated, 1500);
  EXPECT_EQ(memory.peak_reserved, 4096);
  EXPECT_EQ(memory.peak_operation, "relu");
  EXPECT_EQ(memory.holders, (std::vector<MemoryHolder>{{"linear", Phase::kForward, "", 300},
                                                       {"relu", Phase::kForward, "", 200}}));
  EXPECT_EQ(memory.over_time.back(), (MemoryPoint{50us, 1200, 4096}));
  EXPECT_EQ(peak_memory(steps_of({100us}).job()), nullptr);

  change(5000us, 3, 700);
  change(5001us, 3, -700);
  change(10ms, 4, 1);
  const std::vector<MemoryPoint> points = builder.profile().ranks[0].memory.at(0).over_time;
  EXPECT_EQ(points.at(points.size() - 3).allocated, 1900);
  EXPECT_EQ(points.at(points.size() - 2).allocated, 1200) << "the level through the lull";
}

}  // namespace
}  // namespace laptime::test
