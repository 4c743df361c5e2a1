#pragma once

#include <string>
#include <string_view>

namespace offblas {

// The entries of `library_path`, a value of LD_LIBRARY_PATH, that can change which OpenCL driver a
// worker loads. Start scripts such as R's, and modules such as OpenCV's, add folders of their own
// to that variable, which must not cost a program the worker that was started for it.
std::string driver_folders(std::string_view library_path);

}  // namespace offblas
