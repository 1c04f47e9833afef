// The scales of a block-scaled matrix, in either of the two orders in which libraries keep them.
//
// Row-major scales have the shape {rows, scales in a row}. With the option `blocked`, they are in
// the order of cuBLAS and PyTorch: four scales of each of 128 rows make a chunk of 512 bytes, in
// which scale s of row r is byte 16 * (r % 32) + 4 * (r / 32) + s.
#pragma once

#include <tilec/hl.h>

namespace block_scales {

inline constexpr int chunkRows = 128, chunkScales = 4, chunkBytes = chunkRows * chunkScales;

inline bool areBlocked() { return hl::option("blocked", false); }

/// Declares `count` scales for each of a matrix's rows.
inline hl::Tensor input(const char *name, hl::DType dtype, const hl::Value &rows,
                        const hl::Value &count) {
  if (!areBlocked())
    return hl::input(name, dtype, {rows, count});
  return hl::input(name, dtype,
                   {hl::cdiv(rows, chunkRows), hl::cdiv(count, chunkScales), chunkBytes});
}

inline hl::Tensor output(const char *name, hl::DType dtype, const hl::Value &rows,
                         const hl::Value &count) {
  if (!areBlocked())
    return hl::output(name, dtype, {rows, count});
  return hl::output(name, dtype,
                    {hl::cdiv(rows, chunkRows), hl::cdiv(count, chunkScales), chunkBytes});
}

/// The `count` scales that serve the tile `k` of some rows. If they are blocked, the rows must be a
/// tile of 128.
inline hl::Value load(const hl::Tensor &scales, const hl::Range &rows, const hl::Range &k,
                      int count) {
  if (!areBlocked())
    return scales[rows, hl::slice(k.id() * count, count)];
  int chunks = count / chunkScales;
  auto bytes = scales[rows.id(), hl::slice(k.id() * chunks, chunks), hl::all];
  auto byRow = hl::permute(hl::reshape(bytes, {chunks, 32, 4, chunkScales}), {2, 1, 0, 3});
  return hl::reshape(byRow, {chunkRows, count});
}

inline void store(const hl::Tensor &scales, const hl::Range &rows, const hl::Range &k, int count,
                  const hl::Value &values) {
  if (!areBlocked()) {
    scales[rows, hl::slice(k.id() * count, count)] = values;
    return;
  }
  int chunks = count / chunkScales;
  auto byChunk = hl::permute(hl::reshape(values, {4, 32, chunks, chunkScales}), {2, 1, 0, 3});
  scales[rows.id(), hl::slice(k.id() * chunks, chunks), hl::all] =
      hl::reshape(byChunk, {chunks, chunkBytes});
}

} // namespace block_scales
