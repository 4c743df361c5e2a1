#pragma once

#include "offload/transport/running_worker.hpp"
#include "system/settings.hpp"

namespace offblas::cli {

struct ListedWorker : RunningWorker {
  std::string address;
};

// This user's shared workers. With OFFBLAS_HOME set, only those of that folder.
std::vector<ListedWorker> shared_workers(const Settings& settings);

}  // namespace offblas::cli
