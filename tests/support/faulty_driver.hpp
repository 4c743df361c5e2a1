#pragma once

#include "tests/support/other_blas.hpp"

namespace offblas::test {

// A program under the fault layer, on PoCL, with a kernel cache of its own.
struct FaultyDriver {
  FaultyDriver() {
    use_reference_blas(sandbox);
    sandbox.environment["OFFBLAS_MODE"] = "device";
    sandbox.environment["OFFBLAS_DEVICE"] = "portable computing";
    sandbox.environment["OFFBLAS_HOME"] = sandbox.path("data/offblas");
    sandbox.use_fault_layer();
  }

  Outcome run(const std::string& fault, const std::function<void()>& body) {
    if (!sandbox.keeps_workers) sandbox.kill_workers();
    for (const char* file : {"fired", "fired.in_time"}) std::filesystem::remove(sandbox.path(file));
    return sandbox.run({{"FAULT", fault}}, [&] {
      body();
      if (fired()) sandbox.write("fired.in_time", "");
    });
  }
  bool fired() const { return std::filesystem::exists(sandbox.path("fired")); }

  // A worker also calls the driver when it clears up after a program that has ended.
  bool fired_in_time() const { return std::filesystem::exists(sandbox.path("fired.in_time")); }
  void empty_cache() const { std::filesystem::remove_all(sandbox.path("data/offblas/kernels")); }

  Sandbox sandbox;
};

}  // namespace offblas::test
