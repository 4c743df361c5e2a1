#include "workload/named_call.hpp"

#include <fmt/format.h>

#include <map>

#include "all_routines.inc"
#include "cblas_shim/routine_list.hpp"

namespace offblas {
namespace {

// The kind of a BLAS or LAPACK routine's parameter, which decides what placeholder value
// NamedCall::task passes for it.
enum class Kind { flag, number, last_row, special_integer, scalar, array };

// Classifies T, the C++ type of one parameter of a routine's decoder.
template <class T>
constexpr Kind kind_of() {
  if (std::is_same_v<T, Flag>) return Kind::flag;
  if (std::is_same_v<T, Number>) return Kind::number;
  if (std::is_same_v<T, LastRow>) return Kind::last_row;
  // A special integer is never a size: a Choice, a workspace's length, or a bound such as `il`.
  if (std::is_base_of_v<Number, T> || std::is_same_v<T, List<Number>>) return Kind::special_integer;
  return std::is_same_v<T, In> || std::is_same_v<T, Room> ? Kind::array : Kind::scalar;
}

// A routine's decoder behind a uniform signature. The decoder is the function that validates the
// arguments of a real call and builds its Routine; reusing it keeps predictions in step with real
// calls.
struct Decoder {
  std::vector<Kind> parameters;
  bool is_lapack = false;
  // Takes an array of pointers to the Fortran arguments. Returns null if an argument is invalid.
  std::unique_ptr<Routine> (*decode)(Decoding&, const Convention&, const In*);
};

// Wraps the decoder function `decode` in a Decoder. The same function is also passed as the
// argument, only so that its result and parameter types can be deduced.
template <auto decode, class Decoded, class... Parameters>
Decoder decoder_of(Decoded (*)(Decoding&, Parameters...)) {
  // A BLAS decoder returns a Problem or a Batch of them; a LAPACK decoder returns its algorithm.
  constexpr bool kIsLapack = !std::is_same_v<Decoded, Problem> && !std::is_same_v<Decoded, Batch>;
  return {{kind_of<Parameters>()...},
          kIsLapack,
          [](Decoding& call, const Convention& convention, const In* raw) {
            return [&]<int... I>(std::integer_sequence<int, I...>)->std::unique_ptr<Routine> {
              const Decoded decoded =
                  decode(call, convention.convert<Parameters>(raw[I], I + 1)...);
              if (call.invalid_position()) return nullptr;
              if constexpr (kIsLapack) {
                return std::make_unique<typename RoutineOf<Decoded>::Type>(decoded);
              } else if constexpr (std::is_same_v<Decoded, Problem>) {
                return std::make_unique<BlasRoutine>(decoded);
              } else {
                return nullptr;  // Never reached: find_routine maps a batch to its single routine.
              }
            }
            (std::make_integer_sequence<int, sizeof...(Parameters)>());
          }};
}

// What cblas_shim/routine_list.hpp says about one routine in one precision.
struct ListedRoutine {
  Precision precision;
  // Set if the routine always runs on the host, in which case it has no decoder.
  std::optional<Reason> never_offloaded;
  // The routine's sizes are its first `size_count` parameters of the type Number.
  std::size_t size_count = 0;
  Decoder decoder{};
};

// Every Number among a LINPACK routine's parameters is a size.
ListedRoutine listed_linpack(const Decoder& decoder) {
  const auto sizes = static_cast<std::size_t>(std::ranges::count(decoder.parameters, Kind::number));
  return {
      .precision = Precision::f64, .never_offloaded = {}, .size_count = sizes, .decoder = decoder};
}

// Looks a routine up by its name, such as "dgemm". Throws if offblas neither offloads nor counts
// it.
const ListedRoutine& find_routine(const std::string& name) {
#define NAMED_BLAS(name, p, kind, flags, sizes, decode) \
  {#name, {Precision::p, {}, sizes, decoder_of<decode>(decode)}},
#define NAMED_LAPACK(name, p, flags, sizes, Algorithm) \
  {#name, {Precision::p, {}, sizes, decoder_of<+Algorithm::decode>(+Algorithm::decode)}},
#define NAMED_LINPACK(name, first_size, sizes, has_info, Algorithm) \
  {#name, listed_linpack(decoder_of<+Algorithm::decode>(+Algorithm::decode))},
#define NAMED_VECTOR(name, ...) {#name, {Precision::f64, Reason::vector_routine}},
#define NAMED_TIMED(name, p, ...) {#name, {Precision::p, Reason::no_device_path}},
  static const std::map<std::string, ListedRoutine> all{
      OFFBLAS_ROUTINES(NAMED_BLAS) OFFBLAS_LAPACK(NAMED_LAPACK) OFFBLAS_LINPACK(NAMED_LINPACK)
          OFFBLAS_VECTOR_ROUTINES(NAMED_VECTOR) OFFBLAS_TIMED(NAMED_TIMED)};
  // A batched routine is predicted as a single one of its products, so drop "_batch..." from the
  // name.
  const auto found = all.find(name.substr(0, name.find("_batch")));
  if (found == all.end() || !all.contains(name))
    throw std::invalid_argument("offblas neither offloads nor counts a routine named \"" + name +
                                "\"");
  return found->second;
}

// Returns the values to try, in order, for the argument at `position`. A flag or size that the call
// specifies has only that value. `flags_before` counts the flag arguments before `position`.
std::vector<Index> candidates_for(const NamedCall& call, const ListedRoutine& routine,
                                  std::size_t position, std::size_t flags_before) {
  const Kind kind = routine.decoder.parameters[position];
  if (kind == Kind::last_row) return {call.sizes.front()};
  if (kind == Kind::flag) {
    if (flags_before < call.flags.size()) return {call.flags[flags_before]};
    // For these routines, the first valid letters would not make the call that programs make.
    static const std::map<std::string, std::string> usual_flags{{"geev", "NV"},  {"geevx", "BNVN"},
                                                                {"gees", "VN"},  {"geesx", "VNN"},
                                                                {"trevc", "RB"}, {"trevc3", "RB"}};
    if (const auto usual = usual_flags.find(call.routine.substr(1)); usual != usual_flags.end())
      return {usual->second.at(flags_before), 'N'};
    return {'S', 'A', 'V', 'L', 'N', 'Q', 'O'};
  }
  const auto numbers_before = static_cast<std::size_t>(
      std::ranges::count(std::span(routine.decoder.parameters).first(position), Kind::number));
  if (kind == Kind::number && numbers_before < routine.size_count)
    return {call.sizes[std::min(numbers_before, call.sizes.size() - 1)]};
  // Any other integer argument is an increment, a leading dimension or a workspace size. Try 1, the
  // call's sizes and a huge value in ascending order, so that the smallest valid one is used.
  std::vector<Index> values = call.sizes;
  values.insert(values.end(), {1, Index{1} << 60});
  std::ranges::sort(values);
  return values;
}

}  // namespace

std::unique_ptr<Routine> decode_call(const std::string& routine, std::span<const In> arguments,
                                     bool wide_integers) {
  const ListedRoutine& listed = find_routine(routine);
  const Convention convention{listed.precision, /*is_cblas=*/false, wide_integers};
  Decoding call(convention, Decoding::kColMajor);
  if (auto decoded = listed.decoder.decode(call, convention, arguments.data())) return decoded;
  throw std::invalid_argument(
      fmt::format("{} refuses its argument {}", routine, call.invalid_position().value()));
}

std::optional<Reason> NamedCall::never_offloaded() const {
  return find_routine(routine).never_offloaded;
}

std::unique_ptr<Task> NamedCall::task() const {
  const ListedRoutine& listed = find_routine(routine);
  const std::vector<Kind>& parameters = listed.decoder.parameters;
  const auto require = [&](bool holds, const std::string& cause) {
    if (!holds) throw std::invalid_argument(routine + " " + cause);
  };
  require(!listed.never_offloaded, "has no device path");
  require(sizes.size() == 1 || sizes.size() == listed.size_count,
          listed.size_count == 1
              ? "takes one size"
              : fmt::format("takes {} sizes, or one for all", listed.size_count));
  require(std::ranges::min(sizes) >= 1 && std::ranges::max(sizes) < 100'000'000,
          "needs sizes from 1 to 99,999,999");
  // Predicting a LAPACK routine's time takes a dry run of its algorithm, whose own time grows with
  // the largest matrix. Limit the product of the two largest sizes, so that the wait stays short.
  std::vector<Index> sides = sizes;
  sides.resize(std::max<std::size_t>(2, sides.size()), sizes[0]);
  std::ranges::sort(sides, std::greater());
  require(!listed.decoder.is_lapack || sides[0] * sides[1] <= 10'000'000'000,
          "is priced for matrices of up to 10^10 elements");
  const auto flag_count = static_cast<std::size_t>(std::ranges::count(parameters, Kind::flag));
  require(flags.size() <= flag_count, fmt::format("takes {} flags", flag_count));

  // Placeholder arguments: the first scalar (alpha) is one, and any later scalar (beta) is zero.
  // Arrays are never read, so they only need addresses that differ from each other.
  static constexpr std::array<float, 2> kSingleOne{1, 0};
  static constexpr std::array<double, 2> kDoubleOne{1, 0}, kZero{};
  static const std::array<std::byte, 32> placeholder_arrays{};
  In scalar = is_double(listed.precision) ? In{&kDoubleOne} : In{&kSingleOne};
  std::vector<std::vector<Index>> values;
  std::vector<In> raw;
  for (std::size_t i = 0, flags_before = 0; i < parameters.size(); ++i) {
    values.push_back(candidates_for(*this, listed, i, flags_before));
    flags_before += parameters[i] == Kind::flag ? 1 : 0;
    raw.push_back(parameters[i] == Kind::array    ? &placeholder_arrays.at(i)
                  : parameters[i] == Kind::scalar ? std::exchange(scalar, &kZero)
                                                  : values.back().data());
  }
  // Search for valid arguments: the decoder reports the position of the first invalid one, which
  // then moves on to its next candidate value, until the decoder accepts them all.
  const Convention convention{listed.precision, /*is_cblas=*/false, /*wide_integers=*/true};
  for (;;) {
    Decoding call(convention, Decoding::kColMajor);
    if (auto decoded = listed.decoder.decode(call, convention, raw.data())) {
      require(call.handling != Handling::host_only, "always stays on the host at these sizes");
      return decoded;
    }
    const auto position = static_cast<std::size_t>(call.invalid_position().value() - 1);
    std::vector<Index>& untried = values.at(position);
    require(untried.size() > 1, fmt::format("refuses its argument {}", position + 1));
    untried.erase(untried.begin());
  }
}

}  // namespace offblas
