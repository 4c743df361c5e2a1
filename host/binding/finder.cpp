#include "host/binding/finder.hpp"

#include <array>
#include <atomic>
#include <sstream>

#include "host/binding/fork_barrier.hpp"
#include "host/binding/linker_scope.hpp"

namespace offblas {
namespace {

// Best first, with a gap for the "64" of builds with 64-bit integers. On Fedora and RHEL,
// libopenblas has one thread; libopenblasp is built with POSIX threads and libopenblaso with
// OpenMP.
constexpr std::array kInstalledLibraries{
    std::pair{"libopenblasp", ".so.0"}, std::pair{"libopenblaso", ".so.0"},
    std::pair{"libopenblas", ".so.0"},  std::pair{"libblas", ".so.3"},
    std::pair{"libcblas", ".so.3"},     std::pair{"liblapack", ".so.3"},
    std::pair{"liblapacke", ".so.3"}};

// The routine under the name that was called, or else under another spelling.
std::optional<Provider> provider_in(const Library& library, const SymbolName& name) {
  for (const SymbolName& each : {name, name.spelled({"", false}), name.spelled({"", true}),
                                 name.spelled({"scipy_", false}), name.spelled({"scipy_", true})}) {
    if (auto found = Provider::probe(library.find(each.symbol), each)) return found;
  }
  return std::nullopt;
}

// Empty if the library only lacks this one routine, as most do some extension.
std::string why_nothing_is_in(const Library& library) {
  if (library.leads_to_offblas("dgemm_")) return "it is offblas itself";
  const bool is_blas =
      provider_in(library, SymbolName("dgemm_")) || provider_in(library, SymbolName("cblas_dgemm"));
  return is_blas ? "" : "it is no BLAS library";
}

// The libraries that may serve one name for one caller.
class Candidates {
 public:
  Candidates(const std::string& symbol, void* own, const Settings& settings, bool is_lapack)
      : name_(symbol),
        own_(Provider::probe(own, name_)),
        abi_(own_ ? own_->abi : Abi{name_.spelling.has_64_suffix}),
        settings_(settings),
        is_lapack_(is_lapack) {}

  const Abi& abi() const { return abi_; }

  std::optional<Provider> best() const {
    std::string cause;
    if (auto chosen = configured(cause)) return chosen;
    // The cause may differ from routine to routine, and one is enough.
    if (static std::atomic_flag said; !cause.empty() && !said.test_and_set()) {
      settings_.log.warn("passing over OFFBLAS_HOST_BLAS=" + settings_.host_blas +
                         " for the next BLAS: " + cause);
    }
    return own_ ? own_ : installed();
  }

  std::optional<Provider> configured(std::string& cause) const {
    const auto library =
        settings_.host_blas.empty() ? std::nullopt : Library::load(settings_.host_blas, cause);
    if (!library) return std::nullopt;
    if (has_offblas_as_back_end(*library)) {
      cause = "it passes its calls on to offblas";
      return std::nullopt;
    }
    auto found = provider_in(*library, name_);
    cause = found ? unfitness(*found) : why_nothing_is_in(*library);
    return cause.empty() ? found : std::nullopt;
  }

 private:
  std::string unfitness(const Provider& other) const {
    if (other.abi.wide_integers != abi_.wide_integers) {
      return std::string("it has ") + (abi_.wide_integers ? "32" : "64") +
             "-bit integers, but the program calls " + name_.symbol + " with " +
             (abi_.wide_integers ? "64" : "32");
    }
    if (other.abi != abi_)
      return "it returns the result of " + name_.symbol +
             " in another way than the program expects";
    if (own_ && own_->check(is_lapack_) != KnownAnswer::right)
      return "the program's own " + name_.symbol + " may have another calling convention";
    return other.check(is_lapack_) == KnownAnswer::wrong ? "it fails a test with a known answer"
                                                         : "";
  }

  std::optional<Provider> installed() const {
    // Some OpenBLAS releases refuse valid calls of gemmt, or crash. It can be had from gemm.
    if (name_.symbol.find("gemmt") != std::string::npos) return std::nullopt;
    for (const auto& [stem, version] : kInstalledLibraries) {
      std::string ignored;
      const auto library =
          Library::load(std::string(stem) + (abi_.wide_integers ? "64" : "") + version, ignored);
      if (!library || has_offblas_as_back_end(*library)) continue;
      auto found = provider_in(*library, name_);
      if (found && found->abi == abi_) return found;
    }
    return std::nullopt;
  }

  SymbolName name_;
  std::optional<Provider> own_;
  Abi abi_;
  const Settings& settings_;
  bool is_lapack_;
};

// The Fortran dgemm beside a routine. Any width will do here, and a library with C names alone,
// such as GSL's, gives way to OpenBLAS.
std::optional<Provider> dgemm_near(void* routine, const Spelling& spelling,
                                   const Settings& settings) {
  const auto library = Library::containing(routine);
  for (const std::string& symbol : {spelling.fortran("dgemm"), std::string("dgemm_")}) {
    for (void* own : {library ? library->find(symbol) : nullptr, static_cast<void*>(nullptr)}) {
      auto found = Candidates(symbol, own, settings, false).best();
      if (found && found->check(false) == KnownAnswer::right) return found;
    }
  }
  return std::nullopt;
}

Level3Routines level3_beside(const std::optional<Provider>& dgemm, const Log& log) {
  Level3Routines routines;
  if (!dgemm) {
    log.warn_once(
        "found no host BLAS, so calls on the host will be slow: install OpenBLAS or "
        "set OFFBLAS_HOST_BLAS");
    return routines;
  }
  routines.wide_integers = dgemm->abi.wide_integers;
  for (const Precision precision : kPrecisions) {
    const auto symbol = [&](const char* name) {
      return dgemm->name.sibling(letter_of(precision) + std::string(name));
    };
    const auto gemm =
        Provider::probe(dgemm->library.find(symbol("gemm")), SymbolName(symbol("gemm")));
    if (!gemm || gemm->check(false) != KnownAnswer::right) continue;
    for (std::size_t name = 0; name < Level3Routines::kNames.size(); ++name) {
      routines.addresses[name][index_of(precision)] =
          dgemm->library.find(symbol(Level3Routines::kNames[name]));
    }
  }
  return routines;
}

// From the library that has the routine which was called, since they share their conventions.
std::optional<Lapack> lapack_beside(const Provider& provider, std::string_view names) {
  const Precision precision = provider.name.precision();
  Lapack lapack{.wide_integers = provider.abi.wide_integers};
  std::istringstream list{std::string(names)};
  for (std::string name; list >> name;) {
    if (name.starts_with(Lapack::kRealPrefix)) {
      const std::string own =
          (is_double(precision) ? "d" : "s") + name.substr(Lapack::kRealPrefix.size());
      void* found = lapack.routines[name].fortran =
          provider.library.find(provider.name.sibling(own));
      if (found == nullptr) return std::nullopt;
      continue;
    }
    // What is orthogonal in real numbers is unitary in complex ones.
    const std::string own =
        is_complex(precision) && name.starts_with("or") ? "un" + name.substr(2) : name;
    auto& [fortran, lapacke] = lapack.routines[name];
    fortran = provider.library.find(provider.name.sibling(letter_of(precision) + own));
    if (fortran == nullptr) return std::nullopt;
    if (!provider.name.is_lapacke) continue;
    lapacke = provider.library.find("LAPACKE_" + (letter_of(precision) + own) + "_work");
    if (lapacke == nullptr) return std::nullopt;
  }
  return lapack;
}

HostKind kind_of(const std::optional<Provider>& provider) {
  if (!provider) return {"other"};
  const Spelling& spelling = provider->name.spelling;
  const auto openblas = [&](const char* name) {
    return provider->library.find(spelling.prefix + name + (spelling.has_64_suffix ? "64_" : ""));
  };
  if (void* count = openblas("openblas_get_num_threads")) {
    // A build on OpenMP would set the count of the program's own parallel regions too.
    constexpr int kOwnThreads = 1;
    const auto threading = reinterpret_cast<int (*)()>(openblas("openblas_get_parallel"));
    const bool has_own_threads = threading != nullptr && threading() == kOwnThreads;
    void* set = openblas("openblas_set_num_threads");
    return {.name = "openblas",
            .thread_count = reinterpret_cast<int (*)()>(count),
            .set_thread_count = has_own_threads ? reinterpret_cast<void (*)(int)>(set) : nullptr,
            .request_threads = reinterpret_cast<void (*)(std::int64_t)>(set)};
  }
  for (const auto& [name, getter, setter] :
       {std::array{"mkl", "MKL_Get_Max_Threads", "MKL_Set_Num_Threads"},
        std::array{"blis", "bli_thread_get_num_threads", "bli_thread_set_num_threads"},
        std::array{"flexiblas", "flexiblas_get_num_threads", "flexiblas_set_num_threads"}}) {
    if (void* count = provider->library.find(getter)) {
      return {.name = name,
              .thread_count = reinterpret_cast<int (*)()>(count),
              .request_threads =
                  reinterpret_cast<void (*)(std::int64_t)>(provider->library.find(setter))};
    }
  }
  return {"other"};
}

}  // namespace

std::string configured_blas_unfitness(const Settings& settings) {
  std::string cause;
  Candidates("dgemm_", nullptr, settings, false).configured(cause);
  return cause;
}

HostKind default_host_kind(const Settings& settings) {
  const ForkBarrier barrier;
  return kind_of(dgemm_near(nullptr, Spelling{}, settings));
}

Resolution resolve(const std::string& symbol, void* own, const Settings& settings, Service service,
                   std::string_view lapack_routines) {
  if (service == Service::times && own != nullptr) return {own, {}, true};
  const ForkBarrier barrier;
  if (const auto fortran = fortran_name_of_alias(symbol)) {
    // Even a probe could crash a function that only shares the name.
    const auto library = own != nullptr ? Library::containing(own) : std::nullopt;
    if (own != nullptr && (!library || library->find(*fortran) != own)) return {own, {}, true};
    return resolve(*fortran, own, settings, service, lapack_routines);
  }
  const bool is_lapack = service == Service::lapack;
  const Candidates candidates(symbol, own, settings, is_lapack);
  const std::optional<Provider> provider = candidates.best();
  void* routine = provider ? provider->routine : nullptr;
  Resolution resolution{routine, candidates.abi(), own != nullptr && routine == own};
  const bool is_served =
      !provider ? service == Service::blas || service == Service::supplies
                : (service == Service::blas || service == Service::spreads || is_lapack) &&
                      provider->check(is_lapack) == KnownAnswer::right;
  if (!is_served) return resolution;
  auto lapack = is_lapack ? lapack_beside(*provider, lapack_routines) : Lapack{};
  if (!lapack) return resolution;

  // It holds addresses alone: a Library would keep the caller's BLAS from being unloaded.
  const Spelling spelling = provider ? provider->name.spelling : SymbolName(symbol).spelling;
  const auto find = [routine, spelling, &settings] {
    const ForkBarrier late_barrier;
    return level3_beside(dgemm_near(routine, spelling, settings), settings.log);
  };
  resolution.blas =
      new HostBlas(find, kind_of(provider ? provider : dgemm_near(nullptr, spelling, settings)),
                   std::move(*lapack));
  return resolution;
}

}  // namespace offblas
