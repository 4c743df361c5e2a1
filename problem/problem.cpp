#include "problem/problem.hpp"

namespace offblas {

Problem part_of(const Problem& problem, const Block& block) {
  const Range depth{0, problem.k()};
  return {problem.alpha, problem.beta, problem.a.block({block.rows, depth}),
          problem.b.block({depth, block.cols}), problem.c.block(block)};
}

std::vector<Block> blocks_after(const MatrixView& matrix, const Block& block, Index done) {
  const bool by_columns = matrix.block(block).lies_by_columns();
  const Block lines = by_columns ? block : block.transposed();
  Index next_line = lines.cols.begin + done / lines.rows.size();
  std::vector<Block> rest;
  if (const Index partial = done % lines.rows.size(); partial != 0) {
    rest.push_back({{lines.rows.begin + partial, lines.rows.end}, {next_line, next_line + 1}});
    ++next_line;
  }
  if (next_line < lines.cols.end) rest.push_back({lines.rows, {next_line, lines.cols.end}});
  if (!by_columns) {
    for (Block& part : rest) part = part.transposed();
  }
  return rest;
}

}  // namespace offblas
