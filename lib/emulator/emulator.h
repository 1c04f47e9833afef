// Executes PTX on the CPU, and reports the faults that a GPU would hide or leave to chance.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>

namespace tilec::emulator {

/// Malformed PTX, or a fault in a running kernel.
class Fault : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

using Extents = std::array<uint32_t, 3>;

struct LaunchOptions {
  /// In CTAs, with or without clusters.
  Extents grid{1, 1, 1};
  /// The CTAs of a cluster along each axis. An entry with `.reqnctapercluster` needs none given.
  std::optional<Extents> cluster;
  /// Allows 16 CTAs in a cluster and not just 8, as the function attribute of that name does.
  bool nonPortableClusterSize = false;
  uint32_t threads = 32;
  uint32_t dynamicSharedBytes = 0;
  /// One pointer for each parameter of the entry, as cuLaunchKernel takes them.
  std::span<void *const> parameters;
  /// All the global memory there is. Addresses are the host's own.
  std::span<const std::span<std::byte>> memory;
  /// Whether the kernel before may still be running until a warp's `griddepcontrol.wait`.
  bool overlaps = false;
  /// Picks the interleaving of warps and the moment each asynchronous operation completes.
  uint64_t seed = 0;
  /// A CTA that takes more steps than this is taken to be endless. A step is one instruction of a
  /// warp, or one access to memory that it makes.
  uint64_t stepLimit = 300'000'000;
};

class Program {
public:
  explicit Program(std::string_view ptx);
  ~Program();

  void launch(std::string_view entry, const LaunchOptions &options) const;

private:
  struct Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace tilec::emulator
