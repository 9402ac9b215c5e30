// For any two inputs, `diff` and `compare` give one verdict, one ratio and one comparability.
#include "laptime/base/error.h"
#include "laptime/base/json.h"
#include "laptime/commands/command.h"
#include "support/commands.h"
#include "support/inputs.h"
#include "support/properties.h"

namespace laptime::test {
namespace {

MadeRun any_made_run(InputForm form) {
  MadeRun run{.form = form, .steps = {}};
  const double time = *rc::gen::element(20e6, 20.3e6, 21.4e6, 40e6);
  const int noise_percent = *rc::gen::element(0, 2, 40);
  for (int left = *rc::gen::element(1, 3, 6); left > 0; --left) {
    run.steps.push_back(to_nanos(time * (1 + *rc::gen::inRange(0, noise_percent + 1) / 100.0)));
  }
  run.work = *rc::gen::element(1.0, 1.0, 1.0, 1.07, 2.0);
  run.type = *rc::gen::element("bf16", "bf16", "bf16", "fp16", "fp32");
  run.device = *rc::gen::element("NVIDIA H100 80GB HBM3", "AMD Instinct MI300X");
  run.devices = *rc::gen::element(1, 1, 2);
  run.repeats = *rc::gen::element(1, 2);
  run.traced_time = *rc::gen::element(1.0, 1.5);
  return run;
}

InputForm any_input_form() {
  return static_cast<InputForm>(*rc::gen::resize(100, rc::gen::inRange(0, kInputForms)));
}

Strings notes_of(const Value& report) {
  Strings notes;
  for (const Value& note : items_of(at(report, "comparability"))) {
    notes.push_back(join(
        {text_of(at(note, "field")), text_of(at(note, "severity")), text_of(at(note, "message"))},
        ": "));
  }
  return notes;
}

void expect_one_answer(const MadeRun& a, const MadeRun& b) {
  // Both commands call these files A and B.
  const Scratch scratch;
  const Strings paths{scratch.path("A"), scratch.path("B")};
  write_input(paths[0], a);
  write_input(paths[1], b);
  const cli::Command compare = cli::compare_command({});
  // A row of `laptime bench` would go by its workload.
  compare.option("--set")->set(paths[0] + ".name=A");
  compare.option("--set")->set(paths[1] + ".name=B");
  const Value compared(compare.report(paths).data);
  const Value& row = row_at(compared, 1);
  Value diff;
  const std::string refusal = error_of([&] { diff = cli::diff_command({}).report(paths).data; });
  RC_LOG() << "forms " << static_cast<int>(a.form) << " and " << static_cast<int>(b.form) << ": "
           << refusal << "\n";
  RC_ASSERT(text_of(at(row, "verdict")) == text_of(at(diff, "verdict")));
  RC_ASSERT(text_of(at(row, "ratio")) == text_of(at(diff, "ratio")));
  if (!refusal.empty()) {
    // Runs of one form always compare, but for operators of different shapes.
    RC_ASSERT(a.form != b.form || a.form == InputForm::kBenchRow);
    return;
  }
  RC_ASSERT(notes_of(compared) == notes_of(diff));
  if (const std::optional<double> speedup = at(row, "speedup").number()) {
    RC_ASSERT(std::abs(*speedup * number_at(diff, "ratio") - 1) < 1e-9);
  }
  double explained = 0;
  for (const Value& cause : items_of(at(diff, "causes"))) explained += number_at(cause, "delta_ns");
  RC_ASSERT(explained == at(diff, "delta_ns").number().value_or(0));
}

TEST(OneAnswer, ForTwoInputsOfOneKind) {
  check([] {
    const InputForm form = any_input_form();
    const MadeRun a = any_made_run(form);
    expect_one_answer(a, any_made_run(form));
  });
}

TEST(OneAnswer, ForTwoInputsOfAnyKinds) {
  check([] {
    const MadeRun a = any_made_run(any_input_form());
    expect_one_answer(a, any_made_run(any_input_form()));
  });
}

}  // namespace
}  // namespace laptime::test
