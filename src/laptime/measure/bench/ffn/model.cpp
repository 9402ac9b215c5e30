#include "laptime/measure/bench/ffn/model.h"

namespace laptime::bench {
namespace {

/// The product op(a) op(b), where op may transpose.
struct Product {
  Tensor a;
  Tensor b;
  bool transpose_a = false;
  bool transpose_b = false;
};

class FfnBuilder {
 public:
  FfnBuilder(Device& device, FfnCommunicators communicators, bool deterministic)
      : device_(device), communicators_(std::move(communicators)), deterministic_(deterministic) {}

  Kernel build(const Operands& operands) {
    const std::vector<Tensor>& in = operands.inputs;
    const std::vector<Tensor>& out = operands.outputs;
    const std::shared_ptr<Communicator> sequence =
        communicators_.sequence ? communicators_.tensor : nullptr;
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
    if (communicators_.tensor) {
      method_ += ", " + communicators_.tensor->library();
    } else if (communicators_.context) {
      method_ += ", " + communicators_.context->library();
    }
    return {[steps = std::move(steps_)] {
              for (const Launch& step : steps) step();
            },
            method_};
  }

  std::string add_kernel(std::string_view name, const Operands& operands) {
    Kernel kernel = device_.bind(name, operands);
    steps_.push_back(std::move(kernel.launch));
    return kernel.method;
  }

  void add_collective(const std::shared_ptr<Communicator>& communicator,
                      void (Communicator::*collective)(const Tensor&, const Tensor&),
                      const Tensor& from, const Tensor& to) {
    steps_.emplace_back([=] { (*communicator.*collective)(from, to); });
  }

  void multiply(const Product& product, const Tensor& result, bool accumulate = false,
                int slices = 1) {
    const char* kernel = deterministic_ ? "gemm-ordered" : "gemm";
    method_ = add_kernel(kernel, {{product.a, product.b},
                                  {result},
                                  {{"transpose_a", product.transpose_a},
                                   {"transpose_b", product.transpose_b},
                                   {"accumulate", accumulate},
                                   {"slices", slices}}});
  }

  Tensor gathered(const std::shared_ptr<Communicator>& communicator, const Tensor& part) {
    if (!communicator) return part;
    Tensor whole = device_.tensor(part.dtype, {communicator->size * part.rows(), part.columns()});
    add_collective(communicator, &Communicator::all_gather, part, whole);
    return whole;
  }

  void sum_over_units(const std::vector<Product>& products, const Tensor& result) {
    const std::shared_ptr<Communicator>& communicator = communicators_.tensor;
    const Extents shape{products[0].a.rows(), result.columns()};
    if (deterministic_) {
      const int slices = communicator ? kSlices / communicator->size : kSlices;
      const Tensor parts = device_.tensor(DType::kFp32, {slices * shape[0], shape[1]});
      add_products(products, parts, slices);
      join_slices(parts, shape, result);
    } else if (communicator) {
      const Tensor own = device_.tensor(DType::kBf16, shape);
      add_products(products, own, 1);
      if (communicators_.sequence) {
        add_collective(communicator, &Communicator::reduce_scatter, own, result);
      } else {
        add_collective(communicator, &Communicator::all_reduce, own, result);
      }
    } else {
      add_products(products, result, 1);
    }
  }

  void add_products(const std::vector<Product>& products, const Tensor& sum, int slices) {
    for (std::size_t i = 0; i < products.size(); ++i) multiply(products[i], sum, i > 0, slices);
  }

  /// Adds up the slices in the fixed tree. A rank's slices are a whole subtree, so it sums them
  /// first.
  void join_slices(Tensor parts, const Extents& shape, const Tensor& result) {
    const std::shared_ptr<Communicator>& communicator = communicators_.tensor;
    if (communicator && parts.rows() > shape[0]) {
      const Tensor subtree = device_.tensor(DType::kFp32, shape);
      add_kernel("tree-sum", {{parts}, {subtree}});
      parts = subtree;
    }
    if (communicators_.sequence) {
      const Tensor of_own_tokens = device_.tensor(DType::kFp32, shape);
      add_collective(communicator, &Communicator::all_to_all, parts, of_own_tokens);
      parts = of_own_tokens;
    } else {
      parts = gathered(communicator, parts);
    }
    add_kernel("tree-sum", {{parts}, {result}});
  }

  /// The deterministic path gathers the tokens, so that it need not sum the weights' gradients
  /// across ranks.
  Tensor of_all_tokens(const Tensor& own) {
    if (!deterministic_) return own;
    return gathered(communicators_.context, own);
  }

  void sum_over_tokens(const Tensor& a, const Tensor& b, const Tensor& result) {
    multiply({a, b, true}, result);
    if (!deterministic_ && communicators_.context) {
      add_collective(communicators_.context, &Communicator::all_reduce, result, result);
    }
  }

  Device& device_;
  FfnCommunicators communicators_;
  bool deterministic_;
  std::vector<Launch> steps_;
  std::string method_;
};

}  // namespace

FfnCommunicators split_communicator(const CaseRanks& case_ranks, const Layout& layout) {
  const auto part = [&](int size, int colour) -> std::shared_ptr<Communicator> {
    if (size == 1) return nullptr;
    if (size == case_ranks.size()) {
      return {std::shared_ptr<void>(), &case_ranks.communicator()};  // not owned
    }
    return case_ranks.communicator().split(colour);
  };
  return {part(layout.tensor, case_ranks.rank() / layout.tensor),
          part(layout.context, case_ranks.rank() % layout.tensor), layout.sequence};
}

Kernel bind_ffn(Device& device, const FfnCommunicators& communicators, const Operands& operands,
                bool deterministic) {
  return FfnBuilder(device, communicators, deterministic).build(operands);
}

}  // namespace laptime::bench
