// Prints the build options of a shipped program and then its source, for offline compilers.
// usage: print_program VENDOR ARCHITECTURE [INT8 VARIANT]
// Without an index into the profile's emulation, it is the native kernel in double precision.

#include <iostream>

#include "kernels/source.hpp"
#include "tests/support/profiles.hpp"
#include "tuning_db/database.hpp"

int main(int argc, char** argv) try {
  using namespace offblas;
  const std::vector<std::string> words(argv + 1, argv + argc);
  const Profile profile =
      find_profile(test::made_up_device(DeviceType::gpu, words.at(0).c_str(), words.at(1).c_str()),
                   {})
          .profile;
  const KernelParameters& kernel = profile.precisions[index_of(Precision::f64)].kernels.at(0);
  if (words.size() == 2) {
    std::cout << build_options(kernel, Precision::f64) << '\n' << program_source(kernel);
    return 0;
  }
  const Int8Kernel& int8 = profile.emulation.kernels.at(std::stoul(words[2]));
  std::cout << build_options(int8, kernel, Precision::f64) << '\n'
            << emulation_program_source(kernel, int8);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
