// The syntax of a PTX module. Every string_view points into its text.
#pragma once

#include "emulator/message.h"

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

namespace tilec::emulator {

/// `Shared` is the CTA's own shared memory, and `ClusterShared` that of any CTA of its cluster.
enum class Space { Generic, Global, Shared, Local, Parameter, ClusterShared };

/// As on sm_90 and later, the first KiB is reserved, so that a null shared address is a fault.
inline constexpr uint32_t sharedBase = 1024;

struct Operand {
  /// `%r1+4`; `0x10`; `{%r1, %r2}` or `%r1|%p1`; `[%rd1+4]` or `[%rd1, {%r1}]`.
  enum Kind { Name, Number, List, Address };
  Kind kind = Name;
  std::string_view text;
  /// `!` before a name, `-` before a number.
  bool negated = false;
  uint64_t offset = 0;
  std::vector<Operand> elements;
};

/// Where an instruction stands, in the PTX and in the source that it was compiled from.
struct Origin {
  std::string_view text;
  uint32_t ptxLine = 0;
  uint32_t sourceFile = 0;
  uint32_t sourceLine = 0;
};

struct Statement {
  std::string_view opcode;
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  uint32_t scope = 0;
  Origin origin;
};

struct Variable {
  std::string_view name;
  Space space = Space::Global;
  uint32_t alignment = 1;
  /// Zero for the array that names dynamic shared memory.
  uint32_t bytes = 0;
  std::vector<std::byte> initialValue;
};

struct RegisterDeclaration {
  unsigned bits = 0;
  /// `%r<8>` declares eight; zero for a plain name.
  uint64_t count = 0;
};

struct Scope {
  std::optional<uint32_t> parent;
  std::unordered_map<std::string_view, RegisterDeclaration> registers;
  /// The index of the statement that follows each label.
  std::unordered_map<std::string_view, uint32_t> labels;
};

/// What an entry's directives ask of the clusters that it is launched with.
struct ClusterDirectives {
  std::optional<Extents> shape;
  bool isRequired = false;
  uint32_t maxCtas = ~0U;
};

struct EntrySyntax {
  std::string_view name;
  /// Parameters first, in order.
  std::vector<Variable> variables;
  std::vector<Scope> scopes;
  std::vector<Statement> statements;
  uint32_t requiredThreads = 0;
  uint32_t maxThreads = 1024;
  ClusterDirectives cluster;
};

struct SourceFiles {
  std::map<uint32_t, std::string> paths;

  /// "file:line: ", or nothing if the PTX does not say.
  std::string prefix(const Origin &origin) const;
  /// "PTX line 12 `ld.shared.b32 %r1, [%r2]`".
  static std::string quote(const Origin &origin);
};

struct ModuleSyntax {
  /// 90 for sm_90a.
  unsigned architecture = 0;
  std::vector<Variable> variables;
  std::vector<EntrySyntax> entries;
  SourceFiles files;
};

ModuleSyntax parseModule(std::string_view ptx);

} // namespace tilec::emulator
