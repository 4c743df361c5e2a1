#include "host/binding/finder.hpp"

#include <strings.h>

#include <array>
#include <atomic>

#include "host/binding/fork_barrier.hpp"
#include "host/binding/linker_scope.hpp"
#include "host/binding/linpack_probe.hpp"
#include "host/binding/spinning_threads.hpp"
#include "system/machine.hpp"

namespace offblas {
namespace {

// The system libraries to try as the host BLAS or LAPACK, best first. Each file name is in two
// parts, so that "64" can be inserted for a build with 64-bit integers. On Fedora and RHEL,
// libopenblas is single-threaded, libopenblasp uses POSIX threads, and libopenblaso uses OpenMP.
constexpr std::array kInstalledLibraries{
    std::pair{"libopenblasp", ".so.0"}, std::pair{"libopenblaso", ".so.0"},
    std::pair{"libopenblas", ".so.0"},  std::pair{"libblas", ".so.3"},
    std::pair{"libcblas", ".so.3"},     std::pair{"liblapack", ".so.3"},
    std::pair{"liblapacke", ".so.3"}};

// Looks a routine up in a library: under the name that the program called, and else with or without
// the scipy_ prefix and the 64 suffix.
std::optional<Provider> find_provider(const Library& library, const SymbolName& name) {
  for (const SymbolName& each : {name, name.with_spelling({.prefix = ""}),
                                 name.with_spelling({.prefix = "", .has_64_suffix = true}),
                                 name.with_spelling({.prefix = "scipy_"}),
                                 name.with_spelling({.prefix = "scipy_", .has_64_suffix = true})}) {
    if (auto found = Provider::probe(library.find(each.symbol), each)) return found;
  }
  return std::nullopt;
}

// The reason to give in a warning when the library in OFFBLAS_HOST_BLAS lacks a routine. Empty if
// it is a proper BLAS, which deserves no warning: most lack some extension.
std::string why_routine_is_missing(const Library& library) {
  if (library.leads_to_offblas("dgemm_")) return "it is offblas itself";
  const bool is_blas = find_provider(library, SymbolName("dgemm_")) ||
                       find_provider(library, SymbolName("cblas_dgemm"));
  return is_blas ? "" : "it is no BLAS library";
}

// Chooses the host library for one symbol and one caller. `own` is the routine that the caller
// would have reached without offblas, or null. It sets the calling convention that any other
// library must match.
class Candidates {
 public:
  Candidates(const std::string& symbol, void* own, const Settings& settings, bool is_lapack)
      : name_(symbol),
        own_(Provider::probe(own, name_)),
        abi_(own_ ? own_->abi : Abi{name_.spelling.has_64_suffix}),
        settings_(settings),
        is_lapack_(is_lapack) {}

  // The calling convention that the caller expects.
  const Abi& abi() const { return abi_; }

  // The routine from OFFBLAS_HOST_BLAS if that is usable, else the caller's own, else one from an
  // installed system library. Nullopt if none has it.
  std::optional<Provider> best() const {
    std::string cause;
    if (auto chosen = configured(cause)) return chosen;
    // Warn only once in the process, although the cause may differ from routine to routine.
    if (static std::atomic_flag has_warned; !cause.empty() && !has_warned.test_and_set()) {
      settings_.log.warn("passing over OFFBLAS_HOST_BLAS=" + settings_.host_blas +
                         " for the next BLAS: " + cause);
    }
    return own_ ? own_ : installed();
  }

  // The routine from the library in OFFBLAS_HOST_BLAS. Returns nullopt if the variable is unset or
  // the library cannot serve, and sets `cause` if the user should be told why.
  std::optional<Provider> configured(std::string& cause) const {
    const auto library =
        settings_.host_blas.empty() ? std::nullopt : Library::load(settings_.host_blas, cause);
    if (!library) return std::nullopt;
    if (has_offblas_as_back_end(*library)) {
      cause = "it passes its calls on to offblas";
      return std::nullopt;
    }
    auto found = find_provider(*library, name_);
    cause = found ? why_unusable(*found) : why_routine_is_missing(*library);
    return cause.empty() ? found : std::nullopt;
  }

 private:
  // Why `other` cannot take the place of the caller's own routine. Empty if it can.
  std::string why_unusable(const Provider& other) const {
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

  // The routine from the first of kInstalledLibraries that has it with the caller's convention.
  std::optional<Provider> installed() const {
    // Never take gemmt from a system library: some OpenBLAS releases reject valid calls of it, or
    // crash. HostBlas computes it with gemm.
    if (name_.symbol.find("gemmt") != std::string::npos) return std::nullopt;
    for (const auto& [stem, version] : kInstalledLibraries) {
      std::string ignored;
      const auto library =
          Library::load(std::string(stem) + (abi_.wide_integers ? "64" : "") + version, ignored);
      if (!library || has_offblas_as_back_end(*library)) continue;
      auto found = find_provider(*library, name_);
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

// Finds a Fortran dgemm that passes a known-answer test, preferably in the library that holds
// `routine`, which may be null. offblas makes these calls itself, so either integer width will do.
// For a library with only CBLAS names, such as GSL's, a system library such as OpenBLAS is used.
std::optional<Provider> find_dgemm(void* routine, const Spelling& spelling,
                                   const Settings& settings) {
  const auto library = Library::containing(routine);
  for (const std::string& symbol : {spelling.fortran("dgemm"), std::string("dgemm_")}) {
    for (void* own : {library ? library->find(symbol) : nullptr, static_cast<void*>(nullptr)}) {
      auto found = Candidates(symbol, own, settings, /*is_lapack=*/false).best();
      if (found && found->check(/*is_lapack=*/false) == KnownAnswer::right) return found;
    }
  }
  return std::nullopt;
}

// Collects the level 3 routines from the library of `dgemm`, in each precision whose gemm passes a
// known-answer test. Without a dgemm, it warns and returns an empty table.
Level3Routines find_level3_routines(const std::optional<Provider>& dgemm, const Log& log) {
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
    if (!gemm || gemm->check(/*is_lapack=*/false) != KnownAnswer::right) continue;
    for (std::size_t name = 0; name < Level3Routines::kNames.size(); ++name) {
      routines.addresses[name][index_of(precision)] =
          dgemm->library.find(symbol(Level3Routines::kNames[name]));
    }
  }
  return routines;
}

// Looks up the LAPACK routines in `names`, a list with single spaces between them, in the library
// of the intercepted routine `provider`, so that all share one calling convention. Returns nullopt
// if any is missing.
std::optional<Lapack> find_lapack_routines(const Provider& provider, std::string_view names) {
  const Precision precision = provider.name.precision();
  Lapack lapack{.wide_integers = provider.abi.wide_integers};
  for (const std::string& name : split(names, ' ')) {
    const bool is_always_real = name.starts_with(Lapack::kRealPrefix);
    const bool is_fortran_only = name.starts_with(Lapack::kFortranPrefix);
    std::string routine =
        letter_of(precision) + name.substr(is_fortran_only ? Lapack::kFortranPrefix.size() : 0);
    if (is_always_real) {
      routine = (is_double(precision) ? "d" : "s") + name.substr(Lapack::kRealPrefix.size());
    } else if (is_complex(precision) && name.starts_with("or")) {
      routine.replace(1, 2, "un");  // The complex counterpart of dormqr is zunmqr.
    }
    auto& [fortran, lapacke] = lapack.routines[name];
    fortran = provider.library.find(provider.name.sibling(routine));
    if (fortran == nullptr) return std::nullopt;
    if (is_always_real || is_fortran_only || !provider.name.is_lapacke) continue;
    lapacke = provider.library.find("LAPACKE_" + routine + "_work");
    if (lapacke == nullptr) return std::nullopt;
  }
  return lapack;
}

// The first definition of `symbol` in any loaded object, which then stays loaded, or null. A
// routine that no system library has may have reached its caller as a pointer from an unrelated
// object.
void* find_in_any_loaded_object(const std::string& symbol) {
  void* found = nullptr;
  const auto look_in = [&](const LoadedObject& object) {
    const std::optional<Library> library = Library::named(object.path());
    if (found == nullptr && library) Library::pin(found = library->find(symbol));
  };
  for_each_held_object([](const LoadedObject&) { return true; }, look_in);
  return found;
}

// Looks up one of OpenBLAS's own functions, with the prefix and suffix of the provider's build.
void* openblas_function(const Provider& provider, const char* name) {
  const Spelling& spelling = provider.name.spelling;
  return provider.library.find(spelling.prefix + name + (spelling.has_64_suffix ? "64_" : ""));
}

// Whether a routine comes from an OpenBLAS that divides dot products among its threads. Only its
// kernels for CPUs with AVX2 are known to do so.
bool shares_dot_products(const Provider& provider) {
  const auto core_name =
      reinterpret_cast<const char* (*)()>(openblas_function(provider, "openblas_get_corename"));
  const auto is_in_use = [&](const char* name) { return strcasecmp(core_name(), name) == 0; };
  return core_name != nullptr &&
         std::ranges::any_of(
             std::array{"Haswell", "Zen", "SkylakeX", "Cooperlake", "SapphireRapids"}, is_in_use);
}

// Tells which BLAS implementation a routine belongs to, from the functions for controlling threads
// that its library exports.
HostKind identify_library(const std::optional<Provider>& provider) {
  if (!provider) return {"other"};
  const auto openblas = [&](const char* name) { return openblas_function(*provider, name); };
  if (void* count = openblas("openblas_get_num_threads")) {
    // openblas_get_parallel returns 1 for a build with POSIX threads. Only then may offblas change
    // the thread count: in an OpenMP build, that would also affect the program's own parallel
    // regions.
    constexpr int kPosixThreads = 1;
    const auto threading = reinterpret_cast<int (*)()>(openblas("openblas_get_parallel"));
    const bool uses_posix_threads = threading != nullptr && threading() == kPosixThreads;
    void* set = openblas("openblas_set_num_threads");
    return {.name = "openblas",
            .thread_count = reinterpret_cast<int (*)()>(count),
            .set_thread_count = uses_posix_threads ? reinterpret_cast<void (*)(int)>(set) : nullptr,
            .request_threads = reinterpret_cast<void (*)(std::int64_t)>(set),
            .spin_timeout = uses_posix_threads
                                ? find_spin_timeout(provider->library.find("exec_blas_async"))
                                : nullptr};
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

std::string why_configured_blas_is_unusable(const Settings& settings) {
  std::string cause;
  Candidates("dgemm_", nullptr, settings, /*is_lapack=*/false).configured(cause);
  return cause;
}

HostKind default_host_kind(const Settings& settings) {
  const ForkBarrier barrier;
  return identify_library(find_dgemm(nullptr, Spelling{}, settings));
}

const HostBlas* find_lapack_for(void* linpack_routine, const Settings& settings,
                                std::string_view lapack_routines) {
  const ForkBarrier barrier;
  const std::optional<Library> library = Library::containing(linpack_routine);
  const Resolution lapack = resolve("dgeqrf_", library ? library->find("dgeqrf_") : nullptr,
                                    settings, Service::lapack, lapack_routines);
  if (lapack.blas != nullptr) Library::pin(lapack.routine);
  return lapack.blas;
}

Resolution resolve(const std::string& symbol, void* own, const Settings& settings, Service service,
                   std::string_view lapack_routines) {
  // A routine that is only timed goes to the caller's own library, without any test call.
  if (service == Service::times && own != nullptr) return {.routine = own, .is_callers_own = true};
  const ForkBarrier barrier;
  if (service == Service::linpack) {
    if (own == nullptr) own = find_in_any_loaded_object(symbol);
    // The LAPACK is looked for only when a large call needs it, since that may load a library.
    const bool is_served =
        own != nullptr && behaves_like_linpack_of_r(own, SymbolName(symbol).routine);
    return {.routine = own, .is_callers_own = true, .blas = is_served ? new HostBlas : nullptr};
  }
  if (const auto fortran = fortran_name_of_alias(symbol)) {
    // A name such as dgemm or DGEMM is treated as BLAS only if its library has dgemm_ at the same
    // address. Otherwise it may be an unrelated function of the program, which even a test call
    // could crash.
    const auto library = own != nullptr ? Library::containing(own) : std::nullopt;
    if (own != nullptr && (!library || library->find(*fortran) != own))
      return {.routine = own, .is_callers_own = true};
    return resolve(*fortran, own, settings, service, lapack_routines);
  }
  const bool is_lapack = service == Service::lapack;
  const Candidates candidates(symbol, own, settings, is_lapack);
  const std::optional<Provider> provider = candidates.best();
  void* routine = provider ? provider->routine : nullptr;
  Resolution resolution{routine, candidates.abi(),
                        /*is_callers_own=*/own != nullptr && routine == own};
  if (service == Service::supplies && provider && shares_dot_products(*provider)) {
    if (const HostKind kind = identify_library(provider); kind.spin_timeout != nullptr)
      resolution.openblas_threads = kind.thread_count;
  }
  // offblas decodes and computes calls itself only if the host's routine passes a known-answer
  // test, or if no library has a BLAS routine that offblas can supply. All other calls are just
  // forwarded.
  const bool is_served =
      !provider ? service == Service::blas || service == Service::supplies
                : (service == Service::blas || service == Service::spreads || is_lapack) &&
                      provider->check(is_lapack) == KnownAnswer::right;
  if (!is_served) return resolution;
  auto lapack = is_lapack ? find_lapack_routines(*provider, lapack_routines) : Lapack{};
  if (!lapack) return resolution;

  // The lambda below captures an address and a spelling, but no Library: holding one would keep the
  // program from unloading its BLAS.
  const Spelling spelling = provider ? provider->name.spelling : SymbolName(symbol).spelling;
  const auto find = [routine, spelling, &settings] {
    const ForkBarrier late_barrier;
    return find_level3_routines(find_dgemm(routine, spelling, settings), settings.log);
  };
  HostKind kind = identify_library(provider ? provider : find_dgemm(nullptr, spelling, settings));
  if (settings.copy_thread_limit)
    kind.pass_threads = std::min(*settings.copy_thread_limit, usable_cores(settings.ranks));
  resolution.blas = new HostBlas(find, std::move(kind), std::move(*lapack));
  return resolution;
}

}  // namespace offblas
