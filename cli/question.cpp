#include "cli/question.hpp"

#include <fmt/ranges.h>

#include "cli/names/familiar_names.hpp"
#include "system/text.hpp"
#include "workload/case.hpp"

namespace offblas::cli {
namespace {

// The size that is assumed if the user gives none.
constexpr const char* kUsualSize = "4000";

bool is_size(const std::string& word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string::npos;
}

// Reads sizes such as "8192x512". Anything that is no size becomes zero.
std::vector<Index> sizes_in(const std::string& text) {
  std::vector<Index> sizes;
  for (const std::string& size : split(text, 'x'))
    sizes.push_back(is_size(size) && size.size() < 10 ? std::stol(size) : 0);
  return sizes;
}

// Makes the question from a Case, the benchmark's description of a call. A Case can express more
// than a NamedCall can, such as a row-major layout or a value of beta.
Question question_about(const Case& shape) {
  const auto square_task = [shape](Index size) {
    Case square = shape;
    square.sizes.fill(std::max<Index>(size, shape.is_spectral() ? 2 : 1));
    return square.task();
  };
  return {.text = shape.text,
          .routine = shape.routine(),
          .sizes = {shape.sizes.begin(), shape.sizes.end()},
          .task = shape.task(),
          .square_task = square_task};
}

// Makes the question from the parts of the benchmark's notation: a routine, its sizes, and perhaps
// its flags and more.
Question question_about(const std::vector<std::string>& parts) {
  const std::string text = fmt::format("{}", fmt::join(parts, ":"));
  NamedCall call{.routine = parts[0], .sizes = sizes_in(parts[1])};
  const std::optional<Reason> never_offloaded = call.never_offloaded();
  // Use the benchmark's parser if its notation covers the call. That notation has at most two
  // sizes, except for gemm, and lacks the fourth flag of trsm and trmm, which marks a unit
  // diagonal.
  const bool has_four_flags =
      parts.size() > 2 && parts[2].size() > 3 && std::isupper(parts[2][0]) != 0;
  if (is_case_routine(call.routine) && !has_four_flags &&
      (call.sizes.size() < 3 || call.routine.ends_with("gemm")))
    return question_about(parse_case(text));
  if (call.sizes.empty() || parts.size() > 3)
    throw std::invalid_argument(
        "expected a routine, its sizes and perhaps its flags, as in dtrtrs 4000 100 LN");
  if (std::ranges::min(call.sizes) < 1)
    throw std::invalid_argument(call.routine + " needs sizes from 1 to 99,999,999");
  if (never_offloaded)
    return {.text = text, .routine = call.routine, .never_offloaded = never_offloaded};
  if (parts.size() > 2) call.flags = parts[2];
  const auto square_task = [call](Index size) {
    return NamedCall{call.routine, call.flags, {std::max<Index>(size, 2)}}.task();
  };
  return {.text = text,
          .routine = call.routine,
          .sizes = call.sizes,
          .task = call.task(),
          .square_task = square_task};
}

// Makes the question for the routine that a function such as eigh calls.
Question question_about(const FamiliarFunction& function, const std::vector<Index>& sizes) {
  const NamedCall call = function.call(sizes);
  std::vector<std::string> parts{call.routine, fmt::format("{}", fmt::join(call.sizes, "x"))};
  if (!call.flags.empty()) parts.push_back(call.flags);
  return question_about(parts);
}

}  // namespace

Question question_of(const std::vector<std::string>& words) {
  // R writes a function's package as in stats::lm, which is not the notation's colon.
  const std::size_t package_end = words.at(0).rfind("::");
  std::string text = words[0].substr(package_end != std::string::npos ? package_end + 2 : 0);
  for (std::size_t i = 1; i < words.size(); ++i)
    text += (i > 1 && is_size(words[i]) ? "x" : ":") + words[i];
  std::vector<std::string> parts = split(text, ':');
  if (parts.empty()) throw std::invalid_argument("expected a name, as in eigh 4000");
  if (parts.size() == 1) parts.emplace_back(kUsualSize);
  const std::string name = folded(parts[0]);
  const std::optional<FamiliarFunction> function = familiar_function(name);
  if (!function) {
    parts[0] = routine_named(name);
    return question_about(parts);
  }
  const std::vector<Index> sizes = sizes_in(parts[1]);
  if (parts.size() > 2 || sizes.empty() || std::ranges::min(sizes) < 1)
    throw std::invalid_argument(
        fmt::format("expected only the sizes of the matrix, as in {} {}", name, kUsualSize));
  Question question = question_about(*function, sizes);
  question.name = name;
  question.translation = fmt::format("In {}, {} calls {}.", function->caller,
                                     function->own_name(name), question.routine);
  if (question.square_task) {
    question.square_task = [function](Index size) {
      return question_about(*function, {std::max<Index>(size, 2)}).task;
    };
  }
  return question;
}

}  // namespace offblas::cli
