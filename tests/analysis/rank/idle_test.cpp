#include "support/checks.h"

namespace laptime::test {
namespace {

/// A first kernel that runs from the start until 100 µs.
TraceBuilder busy_start() {
  return TraceBuilder().launch(0us).kernel("k", 0us, 100us);
}

TEST(Idle, WorkThatWasAlreadyLaunchedWaitsInTheQueue) {
  EXPECT_EQ(time_of(busy_start().launch(10us).kernel("k", 103us, 10us).job(), "queue"), 3us);
}

TEST(Idle, ShortGapsBetweenLaunchesAreLaunchBound) {
  const Job job = busy_start().launch(130us).kernel("k", 135us, 10us).job();
  EXPECT_EQ(time_of(job, "launch-bound"), 35us);
}

TEST(Idle, ALongWaitAfterALateLaunchIsTheQueues) {
  const Job job = busy_start().launch(129us).kernel("k", 500us, 10us).job();
  EXPECT_EQ(time_of(job, "launch-bound"), 50us);
  EXPECT_EQ(time_of(job, "queue"), 350us);
}

TEST(Idle, ALongStretchWithoutLaunchesIsAStallWhereTheHostWas) {
  TraceBuilder builder = busy_start();
  builder.call("cudaDeviceSynchronize", 10us, 90us).annotation("load_batch", 100us, 5000us);
  const Line line = line_of(builder.launch(5100us).kernel("k", 5105us, 10us).job(), "host-stall");
  EXPECT_EQ(line.time, 5000us);
  EXPECT_EQ(line.key.scope, Scope{"load_batch"});
}

TEST(Idle, RefillingAfterASyncIsChargedToIt) {
  TraceBuilder builder = busy_start();
  builder.call("cudaStreamSynchronize", 90us, 12us).launch(300us).kernel("k", 305us, 10us);
  const Line line = line_of(builder.job(), "host-sync");
  EXPECT_EQ(line.time, 205us);
  EXPECT_EQ(line.operators.at(0).name, "cudaStreamSynchronize");
}

TEST(Idle, LaterGapsAreTheSyncsOnlyUpToTheLeadThatItCost) {
  TraceBuilder builder = busy_start();
  builder.call("cudaStreamSynchronize", 30us, 70us);
  for (const Nanos start : {150us, 210us, 270us}) {
    builder.launch(start - 2us).kernel("k", start, 10us);
  }
  const Job job = builder.job();
  EXPECT_EQ(time_of(job, "host-sync"), 70us);
  EXPECT_EQ(time_of(job, "launch-bound"), 80us);
}

TEST(Idle, ASyncOnAnIdleDeviceCostsOnlyItself) {
  TraceBuilder builder = busy_start();
  builder.call("cudaDeviceSynchronize", 150us, 5us).launch(300us).kernel("k", 305us, 10us);
  EXPECT_EQ(time_of(builder.job(), "host-sync"), 5us);
}

TEST(Idle, AHelperThreadsSyncHoldsNothingUp) {
  TraceBuilder builder = busy_start().launch(300us).kernel("k", 305us, 10us);
  builder.thread(2).call("cudaEventSynchronize", 10us, 200us);
  EXPECT_EQ(time_of(builder.job(), "host-sync"), 0us);
}

TEST(Idle, AllocatingAndCompilingAreChargedTheirOwnTime) {
  TraceBuilder builder = busy_start();
  builder.call("cudaMalloc", 110us, 3000us).call("cuModuleLoadData", 3120us, 4000us);
  const Job job = builder.launch(7130us).kernel("k", 7135us, 10us).job();
  EXPECT_EQ(time_of(job, "allocator"), 3000us);
  EXPECT_EQ(time_of(job, "compile"), 4000us);
  EXPECT_EQ(time_of(job, "launch-bound"), 35us);
}

TEST(Idle, WithoutLaunchesTheReasonIsUnknown) {
  const Job job = TraceBuilder().kernel("a", 0us, 10us).kernel("b", 5000us, 10us).job();
  EXPECT_EQ(time_of(job, "unknown"), 4990us);
}

}  // namespace
}  // namespace laptime::test
