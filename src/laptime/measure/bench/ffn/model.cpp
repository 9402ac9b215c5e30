#include "laptime/measure/bench/ffn/model.h"

namespace laptime::bench {
namespace {

/// op(a) op(b)
struct Product {
  Tensor a;
  Tensor b;
  bool transpose_a = false;
  bool transpose_b = false;
};

class FfnBuilder {
 public:
  FfnBuilder(Device& device, FfnGroups groups, bool deterministic)
      : device_(device), groups_(std::move(groups)), deterministic_(deterministic) {}

  Kernel build(const Operands& operands) {
    const std::vector<Tensor>& in = operands.inputs;
    const std::vector<Tensor>& out = operands.outputs;
    const std::shared_ptr<Group> sequence = groups_.sequence ? groups_.tensor : nullptr;
    const Tensor x = gathered(sequence, in[0]);
    const auto activation = [&] { return device_.tensor(DType::kBf16, {x.rows(), in[1].rows()}); };
    const Tensor gate = activation();
    const Tensor up = activation();
    const Tensor hidden = activation();
    multiply({x, in[1], false, true}, gate);
    multiply({x, in[2], false, true}, up);
    add_kernel("swiglu", {{gate, up}, {hidden}});
    sum_over_units({{hidden, in[3], false, true}}, out[0]);
    if (out.size() == 1) return finish();

    const Tensor dy = gathered(sequence, in[4]);
    const Tensor d_hidden = activation();
    const Tensor d_gate = activation();
    const Tensor d_up = activation();
    multiply({dy, in[3]}, d_hidden);
    add_kernel("swiglu-backward", {{gate, up, d_hidden}, {d_gate, d_up}});
    sum_over_units({{d_gate, in[1]}, {d_up, in[2]}}, out[1]);
    const Tensor all_x = of_all_tokens(x);
    sum_over_tokens(of_all_tokens(d_gate), all_x, out[2]);
    sum_over_tokens(of_all_tokens(d_up), all_x, out[3]);
    const Tensor all_dy = of_all_tokens(dy);
    sum_over_tokens(all_dy, of_all_tokens(hidden), out[4]);
    return finish();
  }

 private:
  Kernel finish() {
    const std::shared_ptr<Group>& group = groups_.tensor ? groups_.tensor : groups_.context;
    return {[steps = std::move(steps_)] {
              for (const Launch& step : steps) step();
            },
            group ? method_ + ", " + group->library() : method_};
  }

  std::string add_kernel(std::string_view name, const Operands& operands) {
    Kernel kernel = device_.bind(name, operands);
    steps_.push_back(std::move(kernel.launch));
    return kernel.method;
  }

  void add_collective(const std::shared_ptr<Group>& group,
                      void (Group::*collective)(const Tensor&, const Tensor&), const Tensor& from,
                      const Tensor& to) {
    steps_.emplace_back([=] { (*group.*collective)(from, to); });
  }

  void multiply(const Product& product, const Tensor& result, bool accumulate = false,
                int slices = 1) {
    method_ =
        add_kernel(deterministic_ ? "gemm-ordered" : "gemm", {{product.a, product.b},
                                                              {result},
                                                              {{"transpose_a", product.transpose_a},
                                                               {"transpose_b", product.transpose_b},
                                                               {"accumulate", accumulate},
                                                               {"slices", slices}}});
  }

  Tensor gathered(const std::shared_ptr<Group>& group, const Tensor& part) {
    if (!group) return part;
    Tensor whole = device_.tensor(part.dtype, {group->size * part.rows(), part.columns()});
    add_collective(group, &Group::all_gather, part, whole);
    return whole;
  }

  void sum_over_units(const std::vector<Product>& products, const Tensor& result) {
    const std::shared_ptr<Group>& group = groups_.tensor;
    const Extents shape{products[0].a.rows(), result.columns()};
    const int slices = deterministic_ ? kSlices / (group ? group->size : 1) : 1;
    Tensor own = result;
    if (deterministic_ || group) {
      own = device_.tensor(deterministic_ ? DType::kFp32 : DType::kBf16,
                           {slices * shape[0], shape[1]});
    }
    for (std::size_t i = 0; i < products.size(); ++i) multiply(products[i], own, i > 0, slices);
    if (deterministic_) return join_slices(own, shape, result);
    if (group) {
      add_collective(group, groups_.sequence ? &Group::reduce_scatter : &Group::all_reduce, own,
                     result);
    }
  }

  /// A rank's slices are a whole subtree.
  void join_slices(Tensor parts, const Extents& shape, const Tensor& result) {
    const std::shared_ptr<Group>& group = groups_.tensor;
    if (group && parts.rows() > shape[0]) {
      const Tensor subtree = device_.tensor(DType::kFp32, shape);
      add_kernel("tree-sum", {{parts}, {subtree}});
      parts = subtree;
    }
    if (groups_.sequence) {
      const Tensor of_own_tokens = device_.tensor(DType::kFp32, shape);
      add_collective(group, &Group::all_to_all, parts, of_own_tokens);
      parts = of_own_tokens;
    } else {
      parts = gathered(group, parts);
    }
    add_kernel("tree-sum", {{parts}, {result}});
  }

  /// The deterministic path gathers the tokens, so that it need not sum the weights' gradients
  /// across ranks.
  Tensor of_all_tokens(const Tensor& own) {
    return deterministic_ ? gathered(groups_.context, own) : own;
  }

  void sum_over_tokens(const Tensor& a, const Tensor& b, const Tensor& result) {
    multiply({a, b, true}, result);
    if (!deterministic_ && groups_.context) {
      add_collective(groups_.context, &Group::all_reduce, result, result);
    }
  }

  Device& device_;
  FfnGroups groups_;
  bool deterministic_;
  std::vector<Launch> steps_;
  std::string method_;
};

}  // namespace

FfnGroups split_team(const Team& team, const Layout& layout) {
  const auto part = [&](int size, int colour) -> std::shared_ptr<Group> {
    if (size == 1) return nullptr;
    if (size == team.size()) return {std::shared_ptr<void>(), &team.group()};
    return team.group().split(colour);
  };
  return {part(layout.tensor, team.rank() / layout.tensor),
          part(layout.context, team.rank() % layout.tensor), layout.sequence};
}

Kernel bind_ffn(Device& device, const FfnGroups& groups, const Operands& operands,
                bool deterministic) {
  return FfnBuilder(device, groups, deterministic).build(operands);
}

}  // namespace laptime::bench
