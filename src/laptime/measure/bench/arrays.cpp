#include "laptime/measure/bench/arrays.h"

#include <fmt/format.h>
#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

#include <bit>
#include <cstring>
#include <numeric>

#include "laptime/base/check.h"
#include "laptime/base/io/output.h"
#include "laptime/base/json.h"
#include "laptime/base/units.h"
#include "laptime/measure/bench/backend/floats.h"

namespace laptime::bench {
namespace {

/// `for_each_row` copies about this much of a tensor at a time, to bound the host's memory.
constexpr std::size_t kPieceBytes = std::size_t{64} << 20;

/// Calls `action` with a value of the C++ type that `dtype` names.
void with_element_type(DType dtype, auto&& action) {
  switch (dtype) {
    case DType::kFp64: action(0.0); break;
    case DType::kInt64: action(std::int64_t{}); break;
    case DType::kUint8: action(std::uint8_t{}); break;
    default: with_float_type(dtype, action);
  }
}

/// Reads elements of `dtype` from `bytes` until `values` is full.
void widen_bytes(const char* bytes, DType dtype, std::span<double> values) {
  with_element_type(dtype, [&]<typename T>(T element) {
    for (double& value : values) {
      std::memcpy(&element, bytes, sizeof element);
      bytes += sizeof element;
      if constexpr (std::is_class_v<T>) {
        value = static_cast<float>(element);
      } else {
        value = static_cast<double>(element);
      }
    }
  });
}

/// Rounds `value` to `T`. As an integer, a value that is huge or not finite becomes -1.
template <typename T>
T narrowed(double value) {
  if constexpr (std::is_class_v<T>) {
    return T(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<T>) {
    if (std::abs(value) < 0x1p62) return static_cast<T>(std::llround(value));
    return static_cast<T>(-1);
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace

Tensor random_tensor(Device& device, DType dtype, Extents shape, const Fill& fill) {
  Tensor tensor = device.tensor(dtype, std::move(shape));
  device.fill(tensor, fill);
  return tensor;
}

void assign(Device& device, const Tensor& tensor, std::span<const double> values) {
  if (std::ssize(values) != tensor.count()) {
    throw Error(fmt::format("it gave {} where {} were due", count_of(values.size(), "element"),
                            tensor.count()));
  }
  with_element_type(tensor.dtype, [&]<typename T>(T /*element*/) {
    std::vector<T> elements(values.size());
    std::ranges::transform(values, elements.begin(), narrowed<T>);
    device.copy(tensor.memory.get(), elements.data(), tensor.bytes());
  });
}

Tensor upload(Device& device, DType dtype, Extents shape, std::span<const double> values) {
  Tensor tensor = device.tensor(dtype, std::move(shape));
  assign(device, tensor, values);
  return tensor;
}

std::string download_bytes(Device& device, const Tensor& tensor) {
  std::string bytes(tensor.bytes(), '\0');
  device.copy(bytes.data(), tensor.memory.get(), bytes.size());
  return bytes;
}

Numbers download(Device& device, const Tensor& tensor) {
  Numbers values(static_cast<std::size_t>(tensor.count()));
  widen_bytes(download_bytes(device, tensor).data(), tensor.dtype, values);
  return values;
}

Numbers random_ids(std::int64_t count, std::int64_t limit, std::uint64_t seed) {
  Numbers ids(static_cast<std::size_t>(count));
  std::int64_t index = 0;
  for (double& id : ids) id = static_cast<double>(random_below(limit, seed, index++));
  return ids;
}

Numbers random_mask(std::int64_t count, double density, std::uint64_t seed) {
  Numbers mask(static_cast<std::size_t>(count));
  std::fill_n(mask.begin(), std::llround(density * static_cast<double>(count)), 1);
  // std::shuffle differs between libraries.
  for (std::int64_t i = count - 1; i > 0; --i) {
    std::iter_swap(mask.begin() + i, mask.begin() + random_below(i + 1, seed, i));
  }
  return mask;
}

void for_each_index(std::size_t count, const std::function<void(std::size_t)>& work) {
  tbb::parallel_for(std::size_t{0}, count, work);
}

void for_each_row(
    Device& device, const std::vector<Tensor>& tensors,
    const std::function<void(std::size_t row, const std::vector<Numbers>& rows)>& work) {
  const Tensor& first_tensor = tensors.at(0);
  const auto columns = static_cast<std::size_t>(first_tensor.columns());
  const auto piece_rows =
      static_cast<std::int64_t>(1 + kPieceBytes / (1 + columns * size_of(first_tensor.dtype)));
  tbb::enumerable_thread_specific<std::vector<Numbers>> buffers(tensors.size(), Numbers(columns));
  std::vector<std::string> pieces(tensors.size());
  for (std::int64_t first = 0; first < first_tensor.rows(); first += piece_rows) {
    const std::int64_t count = std::min(piece_rows, first_tensor.rows() - first);
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const Tensor piece = tensors[i].some_rows(first, count);
      pieces[i].resize(piece.bytes());
      device.copy(pieces[i].data(), piece.memory.get(), piece.bytes());
    }
    for_each_index(static_cast<std::size_t>(count), [&](std::size_t row) {
      std::vector<Numbers>& rows = buffers.local();
      for (std::size_t i = 0; i < tensors.size(); ++i) {
        widen_bytes(pieces[i].data() + row * columns * size_of(tensors[i].dtype), tensors[i].dtype,
                    rows[i]);
      }
      work(static_cast<std::size_t>(first) + row, rows);
    });
  }
}

double error_of(double value, double reference, double scale) {
  if (value == reference) return 0;
  const double error = std::abs(value - reference) / (std::abs(reference) + scale);
  return std::isnan(error) ? HUGE_VAL : error;
}

double worst_error(std::span<const double> values, std::span<const double> references,
                   double scale) {
  CHECK(values.size() >= references.size());
  double worst = 0;
  for (std::size_t i = 0; i < references.size(); ++i) {
    worst = std::max(worst, error_of(values[i], references[i], scale));
  }
  return worst;
}

Check within(double error, double limit) {
  if (!std::isfinite(error)) {
    return {"an output is not written, or not finite where the reference is", {}, limit};
  }
  if (error <= limit) return {"", error, limit};
  return {
      fmt::format("its error against the reference is {:.2g}; the limit is {:.2g}", error, limit),
      error, limit};
}

Check exactly(double wrong_elements) {
  if (wrong_elements == 0) return {"", 0, 0};
  return {"it is wrong in " + count_of(wrong_elements, "place"), {}, 0};
}

double epsilon_of(DType dtype) {
  const double epsilon = dtype_info(dtype).epsilon;
  CHECK(epsilon > 0);
  return epsilon;
}

double log_sum_exp(std::span<const double> logits, double temperature) {
  const double greatest = *std::ranges::max_element(logits);
  const double scale = 1 / temperature;
  double sum = 0;
  for (const double logit : logits) sum += std::exp((logit - greatest) * scale);
  return greatest * scale + std::log(sum);
}

void save_arrays(Device& device, const Operands& operands, const std::string& path) {
  // The file is the length of its header in eight bytes, the header in JSON, and then the data.
  Object header;
  std::vector<Tensor> tensors;
  std::size_t end = 0;
  const auto describe = [&](const std::string& kind, const std::vector<Tensor>& group) {
    for (std::size_t i = 0; i < group.size(); ++i) {
      header.push_back(
          {kind + std::to_string(i), Object{{"dtype", dtype_info(group[i].dtype).safetensors},
                                            {"shape", group[i].shape},
                                            {"data_offsets", List{end, end + group[i].bytes()}}}});
      end += tensors.emplace_back(group[i]).bytes();
    }
  };
  describe("input", operands.inputs);
  describe("output", operands.outputs);
  std::string text = text_of(header);
  while (text.size() % 8 != 0) text += ' ';  // to align the data
  const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{text.size()});
  OutputFile file(path);
  file.write(std::string(length.begin(), length.end()) + text);
  for (const Tensor& tensor : tensors) file.write(download_bytes(device, tensor));
  file.commit();
}

}  // namespace laptime::bench
