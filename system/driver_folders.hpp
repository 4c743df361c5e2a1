#pragma once

#include <string>
#include <string_view>

namespace offblas {

// Reduces `library_path`, a value of LD_LIBRARY_PATH, to the entries that can change which OpenCL
// driver the worker process loads. Programs share a worker only if these entries agree. The others
// are ignored, because start scripts such as R's and modules such as OpenCV's add folders of their
// own, which must not stop a program from finding the worker that was started for it.
std::string driver_folders(std::string_view library_path);

}  // namespace offblas
