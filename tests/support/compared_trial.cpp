#include "tests/support/compared_trial.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/blas_call.hpp"
#include "tests/support/solver_trial.hpp"

namespace offblas::test {
namespace {

// The parameters. Flags: Uplo, Trans, Diag, Side, and H for a trans that is an adjoint or none.
// Sizes: m x n is A, q x r is B, and k counts reflectors. Then A and B with their leading
// dimensions, pivots, tau, and Work with its size.
struct LapackParameters {
  std::string letters;
  std::string factorisation{};  // That makes its input.
};

const std::map<std::string, LapackParameters>& parameters_by_routine() {
  static const std::map<std::string, LapackParameters> all{{"getrf", {"mnAp"}},
                                                           {"getrs", {"TmrApB", "getrf"}},
                                                           {"gesv", {"mrApB"}},
                                                           {"getri", {"mApW", "getrf"}},
                                                           {"potrf", {"UmA"}},
                                                           {"potrs", {"UmrAB", "potrf"}},
                                                           {"posv", {"UmrAB"}},
                                                           {"potri", {"UmA", "potrf"}},
                                                           {"lauum", {"UmA", "potrf"}},
                                                           {"trtri", {"UDmA"}},
                                                           {"trtrs", {"UTDmrAB"}},
                                                           {"geqrf", {"mnAtW"}},
                                                           {"gelqf", {"mnAtW"}},
                                                           {"orgqr", {"mnkAtW", "geqrf"}},
                                                           {"orglq", {"mnkAtW", "gelqf"}},
                                                           {"ormqr", {"SHqrkAtBW", "geqrf"}},
                                                           {"ormlq", {"SHqrkAtBW", "gelqf"}},
                                                           {"gels", {"HmnrABW"}}};
  return all;
}

// OpenBLAS reads past the ends of its operands, so a matrix also has a further row and column.
constexpr Index kSlack = 16;

}  // namespace

const std::vector<std::string>& lapack_routines() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> list;
    for (const auto& [name, parameters] : parameters_by_routine()) list.push_back(name);
    return list;
  }();
  return names;
}

ComparedTrial::ComparedTrial(std::string routine, Precision precision, Index m, Index n,
                             Random& random, Way way, bool row_major)
    : routine_(std::move(routine)),
      precision_(precision),
      way_(way),
      row_major_(row_major),
      flags_{{'U', random.letter("LU")},
             {'T', random.letter("NTC")},
             {'D', random.letter("NU")},
             {'S', random.letter("LR")},
             {'H', random.letter(is_complex(precision) ? "NC" : "NT")}} {
  const auto& [letters, factorisation] = parameters_by_routine().at(routine_);
  const auto takes = [this](char letter) {
    return parameters_by_routine().at(routine_).letters.find(letter) != std::string::npos;
  };
  std::pair a{m, takes('n') ? n : m}, b{m, n};
  if (routine_.starts_with("org")) a = {std::max(m, n), std::min(m, n)};
  if (takes('S')) a.second = random.between(ceil_div(m, 2), m);
  if (takes('k') && routine_.ends_with("lq")) std::swap(a.first, a.second);
  if (takes('S') && flags_['S'] == 'R') b = {n, m};
  if (routine_ == "gels") b = {std::max(m, n), random.between(1, n)};
  const Index length = std::min(a.first, a.second);
  sizes_ = {{'m', a.first},
            {'n', a.second},
            {'q', b.first},
            {'r', b.second},
            {'k', takes('S') ? length : random.between(ceil_div(length, 2), length)}};
  const Index least_work =
      routine_ == "gels" ? length + std::max(length, b.second) : std::max(m, n);
  const Index work = least_work * random.pick(std::array{1, 70});
  for (Operands* each : {&ours_, &hosts_}) {
    const bool by_rows = row_major && each == &ours_;
    each->a.emplace(precision, a.first + 1, a.second + 1, by_rows, kSlack + random.between(0, 3),
                    random);
    each->b.emplace(precision, b.first + 1, b.second + 1, by_rows, kSlack + random.between(0, 3),
                    random);
    each->tau.emplace(precision, length, 1, false, 0, random);
    each->work.emplace(precision, work + kSlack, 1, false, 0, random);
    each->pivots.assign(length, 0);
    each->tau->fill([](Index, Index) { return 0; });
  }
  // The large elements of an LU's matrix lie off the diagonal, so that rows are swapped.
  const Index shift = takes('p') ? a.first / 3 : 0;
  const long double large = std::ceil(3 * std::sqrt(std::max(m, n) * parts(precision)));
  const long double scale =
      takes('D') && flags_['D'] == 'U' ? std::exp2(-std::ceil(std::log2(large))) : 1;
  hosts_.a->fill([&](Index row, Index col) {
    return row == (col + shift) % a.first && col < length ? Exact(large)
                                                          : scale * Exact(random.value(precision));
  });
  hosts_.b->fill([&](Index, Index) { return Exact(random.value(precision)); });
  if (!factorisation.empty()) invoke(openblas_library(), Way::fortran, factorisation, hosts_);
  ours_.a->fill([&](Index row, Index col) { return hosts_.a->get(row, col); });
  ours_.b->fill([&](Index row, Index col) { return hosts_.b->get(row, col); });
  ours_.tau->fill([&](Index row, Index col) { return hosts_.tau->get(row, col); });
  ours_.pivots = hosts_.pivots;
}

void ComparedTrial::set(bool is_second, Index row, Index col, Exact value) {
  for (Operands* each : {&ours_, &hosts_}) (is_second ? each->b : each->a)->set(row, col, value);
}

Index ComparedTrial::invoke(void* library, Way way, const std::string& routine,
                            Operands& on) const {
  LapackCall call(routine, precision_, {way, row_major_});
  for (const char letter : parameters_by_routine().at(routine).letters) {
    if (flags_.contains(letter)) call.pass(flags_.at(letter));
    if (sizes_.contains(letter)) call.pass(sizes_.at(letter));
    if (letter == 'p') call.pass(on.pivots.data());
    if (letter == 't') call.pass(on.tau->data());
    if (letter == 'A' || letter == 'B') call.pass(letter == 'A' ? *on.a : *on.b);
    if (letter == 'W') call.pass_room(on.work->data(), on.work->rows() - kSlack);
  }
  return call.run(library);
}

Index ComparedTrial::call(const Hook& just_before, const Hook& just_after) {
  if (just_before) just_before();
  const Index info = invoke(offblas_library(), way_, routine_, ours_);
  if (just_after) just_after();
  return info;
}

void ComparedTrial::rehearse(int times) {
  const Dense before(*ours_.b);
  for (int i = 0; i < times; ++i) {
    call();
    ours_.b->fill(std::cref(before));
  }
}

// The scale is that of what the call has changed.
void ComparedTrial::expect_alike(const Matrix& actual, const Matrix& wanted,
                                 const Dense& before) const {
  EXPECT_TRUE(actual.gaps_are_intact());
  long double errors = 0, sizes = 0;
  for (Index col = 0; col < before.cols; ++col) {
    for (Index row = 0; row < before.rows; ++row) {
      errors += std::norm(actual.get(row, col) - wanted.get(row, col));
      if (wanted.get(row, col) != before(row, col)) sizes += std::norm(wanted.get(row, col));
    }
  }
  const long double rounding = is_double(precision_) ? 0x1p-53 : 0x1p-24;
  EXPECT_LE(std::sqrt(errors), 4 * (12 + hosts_.tau->rows() / 2.0L) * rounding * std::sqrt(sizes));
}

Index ComparedTrial::check(const Hook& just_before, const Hook& just_after) {
  testing::Message call_text;
  call_text << lapack_name(routine_, precision_) << ", way " << static_cast<int>(way_)
            << (row_major_ ? " by rows " : " ");
  for (const auto& [name, letter] : flags_) call_text << name << "=" << letter << " ";
  for (const auto& [name, size] : sizes_) call_text << name << "=" << size << " ";
  SCOPED_TRACE(call_text);
  const Dense a(*ours_.a), b(*ours_.b), tau(*ours_.tau);
  const Index info = call(just_before, just_after);
  EXPECT_EQ(info, invoke(openblas_library(), Way::fortran, routine_, hosts_));
  expect_alike(*ours_.a, *hosts_.a, a);
  expect_alike(*ours_.b, *hosts_.b, b);
  expect_alike(*ours_.tau, *hosts_.tau, tau);
  EXPECT_EQ(ours_.pivots, hosts_.pivots);
  EXPECT_TRUE(ours_.work->gaps_are_intact());
  if (parameters_by_routine().at(routine_).letters.ends_with('W') && way_ != Way::lapacke) {
    EXPECT_GE(ours_.work->get(0, 0).real(), 1) << "the workspace begins with its best size";
  }
  return info;
}

void check_lapack(const std::string& routine, Precision precision, Index m, Index n, Random& random,
                  const Hook& just_before, const Hook& just_after) {
  if (std::ranges::count(kSolverRoutines, routine) != 0)
    return SolverTrial(routine, precision, m, n, random).check(just_before, just_after);
  EXPECT_EQ(ComparedTrial(routine, precision, m, n, random).check(just_before, just_after), 0);
}

}  // namespace offblas::test
