#include "workload/case.hpp"

#include <map>
#include <regex>
#include <stdexcept>

#include "offload/device_blas/blas_routine.hpp"
#include "workload/case_arguments.hpp"

namespace offblas {
namespace {

// The arguments of a family of routines.
struct Syntax {
  std::string_view signature;  // See Case::signature.
  const char* default_flags = "";
  const char* allowed_flags = "";  // A regular expression.

  bool is_spectral() const { return signature.find('s') != std::string_view::npos; }
};

// Returns null for an unknown family. A Hermitian one without an entry of its own, such as heevd,
// has the syntax of its symmetric counterpart.
const Syntax* syntax_of(const std::string& family) {
  static const std::map<std::string, Syntax> table{
      {"gemm", {"01mnk@AB#C", "NN", "[NTC][NTC]"}},
      {"gemv", {"0mn@Ab+#c+", "N", "[NTC]"}},
      {"symm", {"01mn@AB#C", "LL", "[LR][LU]"}},
      {"syrk", {"01mn@A#C", "LN", "[LU][NT]"}},
      {"herk", {"01mn@A#C", "LN", "[LU][NC]"}},
      {"syr2k", {"01mn@AB#C", "LN", "[LU][NT]"}},
      {"her2k", {"01mn@AB#C", "LN", "[LU][NC]"}},
      {"trmm", {"0123mn@AC", "LLN", "[LR][LU][NTC]"}},
      {"trsm", {"0123mn@AC", "LLN", "[LR][LU][NTC]"}},
      {"getrf", {"mnCi"}},
      {"potrf", {"0mC", "L", "[LU]"}},
      {"geqrf", {"mnCtW"}},
      {"geqp3", {"mnCitWr"}},
      {"sytrf", {"0mCiW", "L", "[LU]"}},
      {"syev", {"01nAsWr", "VL", "[NV][LU]"}},
      {"syevd", {"01nAsWRI", "VL", "[NV][LU]"}},
      {"syevx", {"0!1nA__++_?sUWrit", "VL", "[NV][LU]"}},
      {"syevr", {"0!1nA__++_?sUtWRI", "VL", "[NV][LU]"}},
      {"sygv", {"+01nABsWr", "VL", "V[LU]"}},
      {"sygvd", {"+01nABsWRI", "VL", "V[LU]"}},
      {"sytrd", {"0nAsetW", "L", "[LU]"}},
      {"geev", {"01nAsjUVWr", "NV", "N[NV]"}},
      {"gebrd", {"mnAsettW"}},
      {"gesdd", {"0mnAsUVWri", "S", "[NS]"}},
      {"gesvd", {"00mnAsUVWr", "S", "[NS]"}},
      {"gelsd", {"mn+ABs_?Wri"}}};
  auto found = table.find(family);
  if (found == table.end() && family.starts_with("he")) found = table.find("sy" + family.substr(2));
  return found != table.end() ? &found->second : nullptr;
}

// BLAS's op(A), for the flag N, T or C.
MatrixView apply_op(char op, const MatrixView& view) {
  if (op == 'N') return view;
  return op == 'T' ? view.transposed() : view.adjoint();
}

}  // namespace

bool Case::is_spectral() const { return syntax_of(family)->is_spectral(); }

// Fortran is column-major, so a row-major C = A B is passed as C' = B' A'.
std::string_view Case::signature() const {
  return row_major ? "10nmk@BA#C" : syntax_of(family)->signature;
}

std::array<std::array<Index, 2>, 3> Case::dimensions() const {
  using Size = std::array<Index, 2>;
  // The size of a matrix in memory, given its size after `op`.
  const auto stored_size = [](char op, Index rows, Index cols) {
    return op == 'N' ? Size{rows, cols} : Size{cols, rows};
  };
  const auto [m, n, k] = sizes;
  if (is_factorisation()) return {Size{}, Size{}, Size{m, n}};
  if (family == "gemm")
    return {stored_size(flags[0], m, k), stored_size(flags[1], k, n), Size{m, n}};
  if (family == "gemv") {
    const auto [rows, cols] = stored_size(flags[0], m, n);
    return {Size{m, n}, Size{cols, 1}, Size{rows, 1}};
  }
  if (family.ends_with('k')) {
    const Size operand = stored_size(flags[1], m, n);
    return {operand, family.ends_with("2k") ? operand : Size{}, Size{m, m}};
  }
  const Index order = flags[0] == 'L' ? m : n;
  return {Size{order, order}, family.starts_with("tr") ? Size{} : Size{m, n}, Size{m, n}};
}

Problem Case::problem(const std::array<void*, 3>& addresses) const {
  std::array<MatrixView, 3> views;
  for (std::size_t i = 0; i < views.size(); ++i) {
    const auto [rows, cols] = dimensions()[i];
    views[i] = row_major ? col_major(precision, addresses[i], cols, rows, cols).transposed()
                         : col_major(precision, addresses[i], rows, cols, rows);
  }
  auto& [a, b, c] = views;
  const auto product = [&](const MatrixView& left, const MatrixView& right) {
    return Problem{.alpha = 1, .beta = beta, .a = left, .b = right, .c = views[2]};
  };
  if (family == "gemm") return product(apply_op(flags[0], a), apply_op(flags[1], b));
  if (family == "gemv") return product(apply_op(flags[0], a), b);
  const bool is_hermitian = family.starts_with("he");
  const Structure mirrored = is_hermitian ? Structure::hermitian : Structure::symmetric;
  if (family.ends_with('k')) {  // syrk, herk, syr2k and her2k, whose flags are uplo and trans.
    c.shape = {mirrored, flags[0] == 'L'};
    const bool is_rank_2k = family.ends_with("2k");
    const MatrixView right = apply_op(flags[1], is_rank_2k ? b : a);
    Problem update = product(apply_op(flags[1], a), apply_op(is_hermitian ? 'C' : 'T', right));
    if (is_rank_2k) update.operation = Operation::product_and_mirror;
    return update;
  }
  // symm, hemm, trmm and trsm, whose flags begin with side and uplo.
  const bool is_left = flags[0] == 'L';
  a.shape = {family.starts_with("tr") ? Structure::triangular : mirrored, flags[1] == 'L'};
  if (!family.starts_with("tr")) return is_left ? product(a, b) : product(b, a);
  // A Problem's triangle is always on the left, so a right-sided call is transposed as a whole.
  const char to_left = is_left ? 'N' : 'T';
  return in_place(family == "trsm" ? Operation::triangular_solve : Operation::triangular_multiply,
                  /*alpha=*/1, apply_op(to_left, apply_op(flags[2], a)), apply_op(to_left, c));
}

Problem Case::outline() const {
  // The addresses are never read, but must differ, lest the operands be taken for one matrix.
  static std::array<std::byte, 3> distinct;
  Problem whole = problem({&distinct[0], &distinct[1], &distinct[2]});
  whole.count = count;
  return whole;
}

std::unique_ptr<Task> Case::task() const {
  if (is_lapack()) return CaseArguments(*this, /*has_memory=*/false).routine();
  return std::make_unique<BlasRoutine>(outline());
}

double Case::flops() const { return total_flops(task()->work()); }

double Case::upload_bytes() const {
  if (is_spectral()) return task()->work().front().bytes;
  if (is_factorisation()) return download_bytes();
  return operand_bytes(outline()) - (beta != 0 ? 0 : download_bytes());
}

double Case::download_bytes() const {
  if (is_spectral()) return task()->work().back().bytes;
  if (is_factorisation()) return task()->work().front().bytes / 2;  // The Work counts both ways.
  return static_cast<double>(count) * outline().c.stored_bytes();
}

bool is_case_routine(const std::string& routine) {
  const std::optional<Precision> precision = precision_of(routine[0]);
  if (!precision) return false;
  const std::string family = routine.substr(1);
  const Syntax* syntax = syntax_of(family);
  if (syntax == nullptr) return false;
  // The complex forms of syevd and the like are heevd and so on, whereas BLAS has zsymm and zhemm.
  if (is_complex(*precision))
    return !((syntax->is_spectral() || family == "sytrf") && family.starts_with("sy"));
  return !family.starts_with("he");
}

Case parse_case(const std::string& text) {
  const auto require = [&](bool holds, const std::string& expectation) {
    if (!holds)
      throw std::invalid_argument("cannot read the case \"" + text + "\": " + expectation);
  };
  const std::string size = R"(([1-9]\d{0,7}))";
  static const std::regex form(R"(([sdcz])(\w+):)" + size + "(?:x" + size + ")?(?:x" + size +
                               R"()?(?::([A-Z]+))?(:row)?(?::beta=(-?\d+(?:\.\d+)?))?(?::count=)" +
                               size + ")?");
  // The groups: 1 precision, 2 family, 3 to 5 sizes, 6 flags, 7 row, 8 beta, 9 count.
  std::smatch part;
  require(std::regex_match(text, part, form),
          "expected ROUTINE:SIZE[:FLAGS][:row][:beta=X][:count=N], as in dgemm:8192 or "
          "sgemm:4096x512x64:TN:row");
  Case parsed{.text = text,
              .precision = *precision_of(part.str(1)[0]),
              .family = part[2],
              .flags = part[6]};
  require(is_case_routine(parsed.routine()),
          "the routine must be of level 3, or gemv, getrf, potrf, sytrf, geqrf, geqp3, sytrd, "
          "gebrd, or a driver "
          "such as syevd, geev, gesdd or gelsd");
  const Syntax& family = *syntax_of(parsed.family);
  const bool spectral = family.is_spectral();
  if (parsed.flags.empty()) parsed.flags = family.default_flags;
  require(std::regex_match(parsed.flags, std::regex(family.allowed_flags)),
          *family.allowed_flags != 0 ? std::string("its flags are ") + family.allowed_flags
                                     : "it takes no flags");
  if (parsed.family.starts_with("tr")) parsed.flags += 'N';  // diag: never a unit diagonal.

  const bool is_gemm = parsed.family == "gemm";
  require(part[5].matched == (is_gemm && part[4].matched),
          is_gemm ? "expected N or MxNxK" : "expected one or two sizes");
  // A size that is left out equals the first.
  for (std::size_t i = 0; i < 3; ++i)
    parsed.sizes[i] = std::stol(part[part[3 + i].matched ? 3 + i : 3]);
  const bool is_square =
      parsed.is_lapack() && (!parsed.family.starts_with("ge") || parsed.family == "geev");
  require(!is_square || parsed.sizes[0] == parsed.sizes[1], "its matrix is square");
  require(!spectral || std::min(parsed.sizes[0], parsed.sizes[1]) > 1, "its sizes are at least 2");
  parsed.row_major = part[7].matched;
  if (part[8].matched) parsed.beta = std::stod(part[8]);
  if (part[9].matched) parsed.count = std::stol(part[9]);
  require(is_gemm || (!parsed.row_major && parsed.count == 1), "row and count are for gemm");
  require(parsed.count == 1 || !parsed.row_major, "a batch is column-major");
  return parsed;
}

Case make_case(Precision precision, const std::string& family, const std::array<Index, 3>& sizes,
               const std::string& variant) {
  const auto& [m, n, k] = sizes;
  const std::string rest = family == "gemm" ? std::to_string(n) + "x" + std::to_string(k)
                                            : std::to_string(family.ends_with('k') ? k : n);
  return parse_case(letter_of(precision) + family + ":" + std::to_string(m) + "x" + rest + variant);
}

}  // namespace offblas
