#include "host/finder.hpp"

#include <atomic>
#include <string_view>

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
  bool wide_integers;
};

std::optional<Provider> provider_at(void* routine, const Spelling& spelling) {
  const auto library = routine != nullptr ? Library::containing(routine) : std::nullopt;
  if (!library) return std::nullopt;
  return Provider{routine, *library, spelling, library->has_wide_integers(spelling)};
}

// The routine under the name that was called, or else under another spelling.
std::optional<Provider> provider_in(const Library& library, const Name& name) {
  if (auto same = provider_at(library.find(name.symbol), name.spelling)) return same;
  for (const Spelling& other : {Spelling{"", false}, Spelling{"", true}, Spelling{"scipy_", false},
                                Spelling{"scipy_", true}}) {
    if (auto found = provider_at(library.find(name.spelled(other)), other)) return found;
  }
  return std::nullopt;
}

// Python and R load extensions with RTLD_LOCAL, so each may have a BLAS of its own.
std::optional<Provider> local_provider(const Name& name, const void* caller) {
  if (const auto scope = Library::containing(caller)) {
    if (auto own = provider_at(scope->find(name.symbol), name.spelling)) return own;
  }
  // After a tail call the return address is no guide. The width that the name implies is then the
  // safe one: a 64-bit size that is read as 32 bits keeps its value, but not the other way round.
  for (const Library& library : Library::all_loaded()) {
    auto found = provider_at(library.find(name.symbol), name.spelling);
    if (found && found->wide_integers == name.spelling.has_64_suffix) return found;
  }
  return std::nullopt;
}

void warn_once(std::atomic_flag& said, const Settings& settings, const std::string& message) {
  if (!said.test_and_set()) settings.log.warn(message);
}

std::optional<Provider> configured_provider(const Name& name, bool wide, const Settings& settings) {
  if (settings.host_blas.empty()) return std::nullopt;
  std::string cause;
  if (const auto library = Library::load(settings.host_blas, cause)) {
    auto found = provider_in(*library, name);
    if (found && found->wide_integers == wide) return found;
    if (found) {
      cause = std::string("it has ") + (wide ? "32" : "64") +
              "-bit integers, but the program calls " + name.symbol + " with " +
              (wide ? "64" : "32");
    } else if (library->leads_to_offblas(name.symbol)) {
      cause = "it is offblas itself";
    } else {
      cause = "it has no " + name.symbol;
    }
  }
  static std::atomic_flag said;
  warn_once(
      said, settings,
      "passing over OFFBLAS_HOST_BLAS=" + settings.host_blas + " for the next BLAS: " + cause);
  return std::nullopt;
}

std::optional<Provider> installed_provider(const Name& name, bool wide) {
  const std::string width = wide ? "64" : "";
  for (const std::string& file : {"libopenblas" + width + ".so.0", "libblas" + width + ".so.3",
                                  "libcblas" + width + ".so.3"}) {
    std::string ignored;
    const auto library = Library::load(file, ignored);
    auto found = library ? provider_in(*library, name) : std::nullopt;
    if (found && found->wide_integers == wide) return found;
  }
  return std::nullopt;
}

// GSL's library has the C names alone, and 64-bit names may have no library at all.
HostBlas* blas_for_parts(const std::optional<Provider>& provider, const Settings& settings) {
  std::optional<Provider> chosen = provider;
  if (!chosen || chosen->library.find(chosen->spelling.fortran("dgemm")) == nullptr) {
    chosen = installed_provider(Name("dgemm_"), false);
  }
  if (chosen) return new HostBlas(chosen->library, chosen->spelling, chosen->wide_integers);
  static std::atomic_flag said;
  if (!provider) {
    warn_once(said, settings,
              "found no host BLAS, so calls on the host will be slow: install OpenBLAS "
              "(libopenblas0) or set OFFBLAS_HOST_BLAS");
  }
  return new HostBlas();
}

}  // namespace

Resolution resolve(const std::string& symbol, const void* caller, const Settings& settings) {
  const Name name(symbol);
  AddressRange callers = kEveryCaller;
  std::optional<Provider> own = provider_at(find_after_offblas(symbol), name.spelling);
  if (!own) {
    // Generated code belongs to no object; its page stands in for one.
    const auto page = reinterpret_cast<std::uintptr_t>(caller) & ~std::uintptr_t{0xfff};
    callers = object_around(caller).value_or(AddressRange{page, 0x1000});
    own = local_provider(name, caller);
  }
  const bool wide = own ? own->wide_integers : name.spelling.has_64_suffix;
  std::optional<Provider> chosen = configured_provider(name, wide, settings);
  if (!chosen) chosen = own ? own : installed_provider(name, wide);
  return {callers, chosen ? chosen->routine : nullptr, wide, blas_for_parts(chosen, settings)};
}

}  // namespace offblas
