#include "host/finder.hpp"

#include <atomic>
#include <string_view>

#include "host/fork_barrier.hpp"

namespace offblas {
namespace {

constexpr AddressRange kEveryCaller{0, UINTPTR_MAX};

// An exported name, taken apart.
struct Name {
  explicit Name(const std::string& exported) : symbol(exported), routine(exported) {
    const auto strip_front = [&](std::string_view part) {
      const bool present = routine.starts_with(part);
      if (present) routine.erase(0, part.size());
      return present;
    };
    const auto strip_back = [&](std::string_view part) {
      const bool present = routine.ends_with(part);
      if (present) routine.resize(routine.size() - part.size());
      return present;
    };
    if (strip_front("scipy_")) spelling.prefix = "scipy_";
    is_cblas = strip_front("cblas_");
    spelling.has_64_suffix = strip_back("64_") || strip_back("64");
    strip_back("_");
  }

  std::string spelled(const Spelling& other) const {
    return is_cblas ? other.cblas(routine) : other.fortran(routine);
  }

  std::string symbol;
  std::string routine;
  Spelling spelling;
  bool is_cblas = false;
};

struct Provider {
  void* routine;
  Library library;
  Spelling spelling;
  Abi abi;
};

std::optional<Provider> provider_at(void* routine, const Name& name, const Spelling& spelling) {
  const auto library = routine != nullptr ? Library::containing(routine) : std::nullopt;
  if (!library) return std::nullopt;
  const bool is_fortran_dot = !name.is_cblas && name.routine.find("dot") == 1;
  return Provider{routine,
                  *library,
                  spelling,
                  {library->has_wide_integers(spelling),
                   is_fortran_dot && library->returns_by_pointer(spelling)}};
}

std::optional<Provider> same_name_in(const Library& library, const Name& name) {
  return provider_at(library.find(name.symbol), name, name.spelling);
}

// The routine under the name that was called, or else under another spelling.
std::optional<Provider> provider_in(const Library& library, const Name& name) {
  if (auto same = same_name_in(library, name)) return same;
  for (const Spelling& other : {Spelling{"", false}, Spelling{"", true}, Spelling{"scipy_", false},
                                Spelling{"scipy_", true}}) {
    if (auto found = provider_at(library.find(name.spelled(other)), name, other)) return found;
  }
  return std::nullopt;
}

// Python and R load extensions with RTLD_LOCAL, so each may have a BLAS of its own.
std::optional<Provider> local_provider(const Name& name, const void* caller) {
  if (const auto scope = Library::containing(caller)) {
    if (auto own = same_name_in(*scope, name)) return own;
  }
  // After a tail call the return address is no guide. The width that the name implies is then the
  // safe one: a 64-bit size that is read as 32 bits keeps its value, but not the other way round.
  std::optional<Provider> found;
  const bool exists = Library::any_loaded([&](const Library& each) {
    found = same_name_in(each, name);
    return found && found->abi.wide_integers == name.spelling.has_64_suffix;
  });
  return exists ? found : std::nullopt;
}

// Empty if the library only lacks this one routine, as most do some extension.
std::string unfitness(const Library& library, const std::optional<Provider>& found,
                      const Name& name, const Abi& abi) {
  if (found && found->abi.wide_integers != abi.wide_integers) {
    return std::string("it has ") + (abi.wide_integers ? "32" : "64") +
           "-bit integers, but the program calls " + name.symbol + " with " +
           (abi.wide_integers ? "64" : "32");
  }
  if (found)
    return "it returns the result of " + name.symbol + " in another way than the program expects";
  if (library.leads_to_offblas("dgemm_")) return "it is offblas itself";
  const bool is_blas =
      provider_in(library, Name("dgemm_")) || provider_in(library, Name("cblas_dgemm"));
  return is_blas ? "" : "it is no BLAS library";
}

std::optional<Provider> configured_provider(const Name& name, const Abi& abi,
                                            const Settings& settings, std::string& cause) {
  const auto library =
      settings.host_blas.empty() ? std::nullopt : Library::load(settings.host_blas, cause);
  if (!library) return std::nullopt;
  auto found = provider_in(*library, name);
  if (found && found->abi == abi) return found;
  cause = unfitness(*library, found, name, abi);
  return std::nullopt;
}

std::optional<Provider> installed_provider(const Name& name, const Abi& abi) {
  const std::string width = abi.wide_integers ? "64" : "";
  for (const std::string& file : {"libopenblas" + width + ".so.0", "libblas" + width + ".so.3",
                                  "libcblas" + width + ".so.3", "liblapack" + width + ".so.3"}) {
    std::string ignored;
    const auto library = Library::load(file, ignored);
    auto found = library ? provider_in(*library, name) : std::nullopt;
    if (found && found->abi == abi) return found;
  }
  return std::nullopt;
}

struct Choice {
  std::optional<Provider> provider;
  Abi abi;
  bool is_global;
};

Choice choose(const Name& name, const void* caller, const Settings& settings) {
  std::optional<Provider> own = provider_at(find_after_offblas(name.symbol), name, name.spelling);
  const bool is_global = own.has_value();
  if (!own) own = local_provider(name, caller);
  const Abi abi = own ? own->abi : Abi{name.spelling.has_64_suffix};
  std::string cause;
  std::optional<Provider> chosen = configured_provider(name, abi, settings, cause);
  // The cause may differ from routine to routine, and one is enough.
  if (static std::atomic_flag said; !cause.empty() && !said.test_and_set()) {
    settings.log.warn("passing over OFFBLAS_HOST_BLAS=" + settings.host_blas +
                      " for the next BLAS: " + cause);
  }
  if (!chosen) chosen = own ? own : installed_provider(name, abi);
  return {chosen, abi, is_global};
}

// Any width will do here, and a library with C names alone, such as GSL's, gives way to OpenBLAS.
Level3Routines find_level3(const Spelling& spelling, const void* caller, const Settings& settings) {
  std::optional<Provider> found =
      choose(Name(spelling.fortran("dgemm")), caller, settings).provider;
  if (!found) found = choose(Name("dgemm_"), caller, settings).provider;
  Level3Routines routines;
  if (!found) {
    settings.log.warn_once(
        "found no host BLAS, so calls on the host will be slow: install OpenBLAS "
        "(libopenblas0) or set OFFBLAS_HOST_BLAS");
    return routines;
  }
  routines.wide_integers = found->abi.wide_integers;
  for (std::size_t name = 0; name < Level3Routines::kNames.size(); ++name) {
    for (const Precision precision : kPrecisions) {
      routines.addresses[name][index_of(precision)] = found->library.find(found->spelling.fortran(
          letter_of(precision) + std::string(Level3Routines::kNames[name])));
    }
  }
  return routines;
}

// From the library that has the routine which was called, since they share their conventions.
Lapack find_lapack(const Provider& provider) {
  Lapack lapack{.wide_integers = provider.abi.wide_integers};
  for (std::size_t name = 0; name < Lapack::kNames.size(); ++name) {
    for (const Precision precision : kPrecisions) {
      lapack.addresses[name][index_of(precision)] =
          provider.library.find(provider.spelling.fortran(Lapack::routine(name, precision)));
    }
  }
  return lapack;
}

HostKind kind_of(const std::optional<Provider>& provider) {
  if (!provider) return {"other"};
  const Spelling& spelling = provider->spelling;
  for (const auto& [name, symbol] : std::initializer_list<std::pair<const char*, std::string>>{
           {"openblas",
            spelling.prefix + "openblas_get_num_threads" + (spelling.has_64_suffix ? "64_" : "")},
           {"mkl", "MKL_Get_Max_Threads"},
           {"blis", "bli_thread_get_num_threads"},
           {"flexiblas", "flexiblas_get_num_threads"}}) {
    if (void* count = provider->library.find(symbol))
      return {name, reinterpret_cast<int (*)()>(count)};
  }
  return {"other"};
}

}  // namespace

std::string configured_blas_unfitness(const Settings& settings) {
  std::string cause;
  configured_provider(Name("dgemm_"), {}, settings, cause);
  return cause;
}

Resolution resolve(const std::string& symbol, const void* caller, const Settings& settings,
                   bool is_lapack) {
  const ForkBarrier barrier;
  const Name name(symbol);
  const Choice choice = choose(name, caller, settings);
  // Generated code belongs to no object; its page stands in for one.
  const AddressRange page{reinterpret_cast<std::uintptr_t>(caller) & ~std::uintptr_t{0xfff},
                          0x1000};
  return {
      choice.is_global ? kEveryCaller : object_around(caller).value_or(page),
      choice.provider ? choice.provider->routine : nullptr, choice.abi,
      new HostBlas(
          [spelling = name.spelling, caller, &settings,
           lapack = is_lapack ? choice.provider : std::nullopt] {
            const ForkBarrier late_barrier;
            return HostRoutines{find_level3(spelling, caller, settings),
                                lapack ? find_lapack(*lapack) : Lapack{}};
          },
          kind_of(choice.provider
                      ? choice.provider
                      : choose(Name(name.spelling.fortran("dgemm")), caller, settings).provider))};
}

}  // namespace offblas
