#include "cli/named_call.hpp"

#include <fmt/format.h>

#include <map>

#include "all_routines.inc"
#include "cblas_shim/routine_list.hpp"

namespace offblas::cli {
namespace {

// What the search below needs to know of a decoder's parameter.
enum class Kind { flag, integer, scalar, array };

template <class T>
constexpr Kind kind_of() {
  if (std::is_same_v<T, Flag>) return Kind::flag;
  if (std::is_base_of_v<Number, T> || std::is_same_v<T, List<Number>>) return Kind::integer;
  return std::is_same_v<T, In> || std::is_same_v<T, Room> ? Kind::array : Kind::scalar;
}

// A routine's own decoder makes the task, so it cannot drift from a real call's.
struct Decoder {
  std::vector<Kind> parameters;
  std::unique_ptr<Task> (*decode)(Decoding&, const Convention&, const In*);
};

template <auto decode, class Decoded, class... Parameters>
Decoder decoder_of(Decoded (*)(Decoding&, Parameters...)) {
  return {
      {kind_of<Parameters>()...}, [](Decoding& call, const Convention& convention, const In* raw) {
        return [&]<int... I>(std::integer_sequence<int, I...>)->std::unique_ptr<Task> {
          const Decoded decoded = decode(call, convention.convert<Parameters>(raw[I], I + 1)...);
          if constexpr (std::is_same_v<Decoded, Batch>) {
            return nullptr;
          } else {
            if (call.invalid_position()) return nullptr;
            if constexpr (std::is_same_v<Decoded, Problem>) {
              return std::make_unique<BlasRoutine>(decoded);
            } else {
              return std::make_unique<typename RoutineOf<Decoded>::Type>(decoded);
            }
          }
        }
        (std::make_integer_sequence<int, sizeof...(Parameters)>());
      }};
}

struct ListedRoutine {
  Precision precision;
  std::optional<Reason> never_offloaded;
  std::size_t flags = 0, sizes = 0;
  Decoder decoder{};
  bool is_lapack = false;
};

const ListedRoutine& listed(const std::string& name) {
#define NAMED_BLAS(name, p, kind, flags, sizes, decode) \
  {#name, {Precision::p, {}, flags, sizes, decoder_of<decode>(decode)}},
#define NAMED_LAPACK(name, p, flags, sizes, Algorithm) \
  {#name,                                              \
   {Precision::p, {}, flags, sizes, decoder_of<+Algorithm::decode>(+Algorithm::decode), true}},
#define NAMED_SUPPLIED(name, p, ...) {#name, {Precision::p, Reason::order_matters}},
#define NAMED_TIMED(name, p, ...) {#name, {Precision::p, Reason::no_device_path}},
  static const std::map<std::string, ListedRoutine> all{OFFBLAS_ROUTINES(NAMED_BLAS) OFFBLAS_LAPACK(
      NAMED_LAPACK) OFFBLAS_SUPPLIED(NAMED_SUPPLIED) OFFBLAS_TIMED(NAMED_TIMED)};
  // A batch is priced as one of its products.
  const auto found = all.find(name.substr(0, name.find("_batch")));
  if (found == all.end() || !all.contains(name))
    throw std::invalid_argument("offblas neither offloads nor counts a routine named \"" + name +
                                "\"");
  return found->second;
}

// The values to try for one argument, in their order.
std::vector<Index> candidates_for(const NamedCall& call, const ListedRoutine& routine,
                                  std::size_t position, std::size_t flags_before) {
  const Kind kind = routine.decoder.parameters[position];
  if (kind == Kind::flag) {
    if (flags_before < call.flags.size()) return {call.flags[flags_before]};
    return {'S', 'A', 'V', 'L', 'N', 'Q'};
  }
  if (position >= routine.flags && position < routine.flags + routine.sizes)
    return {call.sizes[std::min(position - routine.flags, call.sizes.size() - 1)]};
  // An increment, a leading dimension, or the size of a workspace.
  std::vector<Index> values = call.sizes;
  values.insert(values.end(), {1, Index{1} << 60});
  std::ranges::sort(values);
  return values;
}

}  // namespace

std::optional<Reason> NamedCall::never_offloaded() const { return listed(routine).never_offloaded; }

std::unique_ptr<Task> NamedCall::task() const {
  const ListedRoutine& own = listed(routine);
  const std::vector<Kind>& parameters = own.decoder.parameters;
  const auto require = [&](bool holds, const std::string& cause) {
    if (!holds) throw std::invalid_argument(routine + " " + cause);
  };
  require(!own.never_offloaded, "has no device path");
  require(
      sizes.size() == 1 || sizes.size() == own.sizes,
      own.sizes == 1 ? "takes one size" : fmt::format("takes {} sizes, or one for all", own.sizes));
  require(std::ranges::min(sizes) >= 1 && std::ranges::max(sizes) < 100'000'000,
          "needs sizes from 1 to 99,999,999");
  // The dry run of a LAPACK routine takes time in proportion to its largest matrix.
  std::vector<Index> sides = sizes;
  sides.resize(std::max<std::size_t>(2, sides.size()), sizes[0]);
  std::ranges::sort(sides, std::greater());
  require(!own.is_lapack || sides[0] * sides[1] <= 10'000'000'000,
          "is priced for matrices of up to 10^10 elements");
  const auto flag_count = static_cast<std::size_t>(std::ranges::count(parameters, Kind::flag));
  require(flags.size() <= flag_count, fmt::format("takes {} flags", flag_count));

  // Alpha is one and any later scalar zero. Arrays need only differ.
  static constexpr std::array<float, 2> kSingleOne{1, 0};
  static constexpr std::array<double, 2> kDoubleOne{1, 0}, kZero{};
  static const std::array<std::byte, 32> distinct{};
  In scalar = is_double(own.precision) ? In{&kDoubleOne} : In{&kSingleOne};
  std::vector<std::vector<Index>> values;
  std::vector<In> raw;
  for (std::size_t i = 0, flags_before = 0; i < parameters.size(); ++i) {
    values.push_back(candidates_for(*this, own, i, flags_before));
    flags_before += parameters[i] == Kind::flag ? 1 : 0;
    raw.push_back(parameters[i] == Kind::array    ? &distinct.at(i)
                  : parameters[i] == Kind::scalar ? std::exchange(scalar, &kZero)
                                                  : values.back().data());
  }
  // The decoder names the first invalid argument, which then gets its next value.
  const Convention convention{own.precision, /*is_cblas=*/false, /*wide_integers=*/true};
  for (;;) {
    Decoding call(convention, Decoding::kColMajor);
    if (auto decoded = own.decoder.decode(call, convention, raw.data())) {
      require(call.handling != Handling::host_only, "always stays on the host at these sizes");
      return decoded;
    }
    const auto position = static_cast<std::size_t>(call.invalid_position().value() - 1);
    std::vector<Index>& left = values.at(position);
    require(left.size() > 1, fmt::format("refuses its argument {}", position + 1));
    left.erase(left.begin());
  }
}

}  // namespace offblas::cli
