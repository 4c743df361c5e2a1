#pragma once

#include <vector>

#include "problem/elements.hpp"
#include "workload/case.hpp"
#include "workload/peer_library.hpp"

namespace offblas {

// A case's call by its Fortran name. It holds the arguments, so that nothing but the routine is
// timed.
class FortranCall {
 public:
  FortranCall(void* library, const Case& shape, const std::array<void*, 3>& data,
              const Factors& factors, const MatrixView& work)
      : shape_(shape),
        alpha_(encode(1, shape.precision)),
        beta_(encode(shape.beta, shape.precision)),
        dimensions_(shape.dimensions()),
        routine_(dlsym(library, (shape.routine() + "_").c_str())) {
    if (routine_ == nullptr) throw Absent("no " + shape.routine() + "_");
    static constexpr Index kOne = 1;
    for (const char letter : shape.signature()) {
      const auto place = [&](std::string_view letters) { return letters.find(letter); };
      if (const std::size_t flag = place("0123"); flag != std::string_view::npos) {
        arguments_.push_back(&shape_.flags[flag]);
      } else if (const std::size_t size = place("mnk"); size != std::string_view::npos) {
        arguments_.push_back(&shape_.sizes[size]);
      } else if (const std::size_t matrix = place("ABC"); matrix != std::string_view::npos) {
        arguments_.insert(arguments_.end(), {data[matrix], dimensions_[matrix].data()});
      } else if (const std::size_t vector = place("xy"); vector != std::string_view::npos) {
        arguments_.insert(arguments_.end(), {data[1 + vector], &kOne});
      } else if (letter == 'w') {
        arguments_.insert(arguments_.end(), {work.data, &work.rows});
      } else if (const std::size_t output = place("pti"); output != std::string_view::npos) {
        arguments_.push_back(
            std::array<const void*, 3>{factors.pivots.data, factors.tau.data, &info_}[output]);
      } else {
        arguments_.push_back(letter == '@' ? &alpha_ : &beta_);
      }
    }
    arguments_.resize(kMaxArguments);
  }
  FortranCall(const FortranCall&) = delete;
  FortranCall& operator=(const FortranCall&) = delete;

  void operator()() const { call(std::make_index_sequence<kMaxArguments>()); }

 private:
  static constexpr std::size_t kMaxArguments = 13;

  template <std::size_t... I>
  void call(std::index_sequence<I...>) const {
    reinterpret_cast<void (*)(decltype(+arguments_[I])...)>(routine_)(arguments_[I]...);
  }

  Case shape_;
  alignas(16) Scalar alpha_, beta_;  // As CUDA's complex type is.
  std::array<std::array<Index, 2>, 3> dimensions_;
  void* routine_;
  mutable Index info_ = 0;
  std::vector<const void*> arguments_;
};

}  // namespace offblas
