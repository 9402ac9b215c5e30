// Requests videos and images from vLLM-Omni or SGLang. A request ends with its last byte.
//
// An image or a synchronous video is the reply to one POST. Any other video is a job on the server:
// a POST creates it, GETs poll it until it is complete, one more downloads it, and a DELETE ends
// it.
#include <fmt/format.h>
#include <re2/re2.h>

#include <set>
#include <utility>

#include "laptime/base/error.h"
#include "laptime/base/io/output.h"
#include "laptime/base/io/text_file.h"
#include "laptime/base/json.h"
#include "laptime/base/text.h"
#include "laptime/measure/load/fields.h"
#include "laptime/measure/load/media_body.h"
#include "laptime/measure/load/media_replies.h"
#include "laptime/measure/load/protocol.h"
#include "laptime/measure/load/python_random.h"
#include "laptime/measure/load/shapes.h"

namespace laptime {
namespace {

// Polls are never closer than this, so that polling does not load the server.
constexpr Nanos kMinPollInterval = 5ms;
// Polls grow rarer as a job goes on, and add at most one part in this many to its latency.
constexpr int kJobAgePerPollInterval = 1000;
// With many jobs, polls grow rarer too, so that all together stay under 1,000 a second.
constexpr Nanos kPollIntervalPerJob = 1ms;
// A job outlasts a few polls that a proxy or a connection loses. Each retry waits longer.
constexpr int kMaxFailedPolls = 5;
constexpr Nanos kPollRetryStep = 50ms;
// Deleting a job is a courtesy, and must not hold up the next round.
constexpr Nanos kDeleteTimeout = 3s;
// The defaults of --max-reply-mb.
constexpr std::uint64_t kMaxVideoBytes = std::uint64_t{4096} << 20U;
constexpr std::uint64_t kMaxMediaReplyBytes = std::uint64_t{256} << 20U;
// This much of a reply is enough to tell what it is, and to quote an error from it.
constexpr std::size_t kReplyHeadBytes = 4096;

std::vector<double> weights_of(const std::vector<MediaShape>& shapes) {
  std::vector<double> weights;
  std::ranges::transform(shapes, std::back_inserter(weights), &MediaShape::weight);
  return weights;
}

/// Looks at the body too, since a proxy's page or an error may come with a status of 200.
bool is_video(const HttpReply& reply, std::string_view head) {
  const std::string type = lower_case(value_in(reply.headers, "content-type").value_or(""));
  return !head.empty() && !type.starts_with("text/") && !contains(type, "json") &&
         trim_front(head).find_first_of("{<") != 0;
}

/// The state of one request for an image or a video, over all of its HTTP requests.
struct MediaCall {
  Measurement& request;
  std::function<void()> done;
  RequestId id;
  std::string job;          ///< The job's path, once the server has named it.
  Nanos last_unfinished{};  ///< When the job was last known to be unfinished.
  int failed_polls = 0;     ///< In a row.
  std::unique_ptr<OutputFile> file;
  std::string write_error;
};
using MediaCallPtr = std::shared_ptr<MediaCall>;

class MediaProtocol : public Protocol {
 public:
  MediaProtocol(HttpLoop& loop, const LoadPlan& plan, PromptSource& prompts)
      : loop_(loop),
        plan_(plan),
        prompts_(prompts),
        draws_(weights_of(plan.media.shapes), plan.media.mix_seed.value_or(kDefaultMixSeed)) {
    const std::string& path = plan.media.input_image;
    if (!path.empty()) image_ = with_error_prefix(path, [&] { return read_whole_file(path); });
  }

  void start(RequestId id, Measurement& into, std::function<void()> done) override {
    if (id.round == 0) {
      into.shape = id.index % plan_.media.shapes.size();  // The warm-up covers every shape.
    } else {
      into.shape = draws_[id.index];
    }
    const Object fields = fields_of(id, into.shape);
    into.work = shape_work(fields);
    const MediaCallPtr call = std::make_shared<MediaCall>(MediaCall{into, std::move(done), id});
    HttpRequest request = media_request(plan_, fields, image_);
    call->last_unfinished = into.sent = HttpLoop::now();
    if (plan_.api == Api::kSyncVideo) {
      download(call, std::move(request));
    } else if (plan_.api == Api::kVideo) {
      send(call, std::move(request),
           [this, call](HttpReply& reply) { on_job(call, reply, call->request.sent); });
    } else {
      send(call, std::move(request), [this, call](HttpReply& reply) { on_image(call, reply); });
    }
  }

  void abandon() override {
    for (const std::string& job : std::exchange(jobs_, {})) remove(job);
  }

 private:
  Object fields_of(RequestId id, std::size_t shape) {
    Object fields{{"prompt", prompts_.next(id).text}};
    if (!plan_.served_model.empty()) fields.push_back({"model", plan_.served_model});
    if (plan_.seed) fields.push_back({"seed", *plan_.seed});
    if (plan_.media.has_negative_prompt) {
      fields.push_back({"negative_prompt", prompts_.negative_prompt(id)});
    }
    set_members(fields, plan_.media.shapes[shape].fields);
    set_members(fields, plan_.extra_body);
    if (id.round == 0 && plan_.media.warmup_steps) {
      set_member(fields, "num_inference_steps", *plan_.media.warmup_steps);
    }
    return fields;
  }

  void send(const MediaCallPtr& call, HttpRequest request, OnReply on_reply) {
    request.deadline = call->request.sent + plan_.timeout;
    request.stall = plan_.stall;
    request.max_bytes =
        plan_.max_bytes.value_or(request.sink ? kMaxVideoBytes : kMaxMediaReplyBytes);
    loop_.send(std::move(request), std::move(on_reply));
  }

  void end(const MediaCallPtr& call, Nanos time) {
    call->request.ended = time;
    if (jobs_.erase(call->job) > 0) remove(call->job);
    call->done();
  }

  /// Deletes a job, so that the server's disk does not fill and no abandoned job slows the next.
  void remove(const std::string& job) {
    loop_.send({.method = "DELETE",
                .path = job + plan_.query,
                .deadline = HttpLoop::now() + kDeleteTimeout},
               [](HttpReply&) {});
  }

  void on_image(const MediaCallPtr& call, const HttpReply& reply) {
    Measurement& request = call->request;
    request.bytes = reply.bytes;
    if (!fail_by_reply(request, reply, plan_)) {
      const Value json = json_or_null(reply.body);
      if (!at(json, "error").is_null()) {
        fail(request, Fault::kError, error_message(reply.body), plan_);
      }
      if (!read_image_reply(json, request)) {
        fail(request, Fault::kBadReply,
             "the reply holds no image: " + reply.body.substr(0, kReplyHeadBytes), plan_);
      }
    }
    end(call, reply.ended);
  }

  /// Handles the job's record, from its creation or from a poll that was sent at `asked`.
  void on_job(const MediaCallPtr& call, const HttpReply& reply, Nanos asked) {
    Measurement& request = call->request;
    const Value record = json_or_null(reply.body);
    const std::string status = text_of(at(record, "status"));
    const bool lost = !call->job.empty() && status.empty() && reply.is_unavailable();
    call->failed_polls = lost ? call->failed_polls + 1 : 0;
    if (reply.ended > request.sent + plan_.timeout) {
      fail_by_reply(request, {HttpEnd::kTimeout}, plan_);
    }
    if (lost && call->failed_polls <= kMaxFailedPolls && request.fault == Fault::kNone) {
      poll_at(reply.ended + kPollRetryStep * call->failed_polls, call);
      return;
    }
    if (status == "failed" || status == "cancelled") {
      fail(request, Fault::kError, "the job " + status + ": " + error_message(reply.body), plan_);
    }
    if (const std::string id = text_of(at(record, "id"));
        call->job.empty() && RE2::FullMatch(id, R"(\w[\w.:-]*)")) {
      call->job = plan_.endpoint + "/" + id;
      jobs_.insert(call->job);
    }
    if (!fail_by_reply(request, reply, plan_) && (call->job.empty() || status.empty())) {
      fail(request, Fault::kBadReply, "the reply is no job: " + reply.body, plan_);
    }
    if (request.fault != Fault::kNone) {
      end(call, reply.ended);
    } else if (status == "completed") {
      on_job_completed(call, record, reply.ended);
    } else {
      call->last_unfinished = asked;
      poll_at(asked + poll_interval(asked - request.sent), call);
    }
  }

  void on_job_completed(const MediaCallPtr& call, const Value& record, Nanos now) {
    read_media_figures(record, call->request);
    call->request.poll_error = now - call->last_unfinished;
    if (plan_.engine == Engine::kSglang && !text_of(at(record, "url")).empty()) {
      // SGLang has moved the video to another host, which the user did not name.
      end(call, now);
    } else {
      download(call, {.path = call->job + "/content" + plan_.query});
    }
  }

  void poll_at(Nanos time, const MediaCallPtr& call) {
    loop_.at(std::min(time, call->request.sent + plan_.timeout), [this, call] {
      const Nanos now = HttpLoop::now();
      send(call, {.path = call->job + plan_.query},
           [this, call, now](HttpReply& next) { on_job(call, next, now); });
    });
  }

  [[nodiscard]] Nanos poll_interval(Nanos job_age) const {
    return plan_.media.poll_interval.value_or(
        std::max({kMinPollInterval, job_age / kJobAgePerPollInterval,
                  kPollIntervalPerJob * std::ssize(jobs_)}));
  }

  void download(const MediaCallPtr& call, HttpRequest request) {
    if (!plan_.media.save_folder.empty() && call->id.round > 0) {
      call->file = std::make_unique<OutputFile>(unused_path(fmt::format(
          "{}/video-{}-{}.mp4", plan_.media.save_folder, call->id.round, call->id.index)));
    }
    const auto head = std::make_shared<std::string>();
    request.sink = [call, head](std::string_view piece, Nanos) {
      if (head->size() < kReplyHeadBytes) *head += piece.substr(0, kReplyHeadBytes);
      // A sink runs inside libcurl and must not throw, so the error is thrown again below.
      try {
        if (call->file) call->file->write(piece);
      } catch (const Error& error) {
        call->write_error = error.what();
        return Flow::kStop;
      }
      return Flow::kProgress;
    };
    send(call, std::move(request), [this, call, head](HttpReply& reply) {
      if (!call->write_error.empty()) throw Error(call->write_error);
      call->request.bytes = reply.bytes;
      read_media_figures(reply, call->request);
      if (!fail_by_reply(call->request, reply, plan_) && !is_video(reply, *head)) {
        fail(call->request, Fault::kBadReply, "the reply is no video: " + error_message(*head),
             plan_);
      }
      if (call->file && call->request.fault == Fault::kNone) call->file->commit();
      end(call, reply.ended);
    });
  }

  HttpLoop& loop_;
  const LoadPlan& plan_;
  PromptSource& prompts_;
  WeightedDraws draws_;
  std::string image_;
  std::set<std::string> jobs_;
};

}  // namespace

std::unique_ptr<Protocol> media_protocol(HttpLoop& loop, const LoadPlan& plan,
                                         PromptSource& prompts) {
  return std::make_unique<MediaProtocol>(loop, plan, prompts);
}

}  // namespace laptime
