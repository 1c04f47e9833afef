// Turns statements into instructions.
#pragma once

#include "emulator/kernel.h"
#include "emulator/number_format.h"

#include <initializer_list>

namespace tilec::emulator {

struct Symbol {
  /// Within the variable's state space.
  uint64_t address = 0;
  bool isShared = false;
};
using Symbols = std::unordered_map<std::string_view, Symbol>;

struct Address {
  Register base;
  uint64_t offset = 0;
};

/// Hands one statement's modifiers and operands to the function that knows its opcode. Modifiers
/// are taken in any order, operands from left to right. Whatever that function leaves untaken is an
/// error, so no part of an instruction is ever ignored by accident.
class Decoder {
public:
  Decoder(const EntrySyntax &entry, const Symbols &symbols, Kernel &kernel);
  Instruction decode(const Statement &next);

  /// Without its modifiers: "ld".
  std::string_view opcode() const { return name; }
  bool accept(std::string_view modifier);
  void expect(std::string_view modifier);
  /// Takes the first of `choices` that is present; empty if none is.
  std::string_view acceptOneOf(std::initializer_list<std::string_view> choices);
  std::string_view expectOneOf(std::initializer_list<std::string_view> choices);
  /// Takes a modifier such as `x4`, and gives its number.
  std::optional<unsigned> acceptNumbered(std::string_view prefix);
  /// Takes a modifier such as `m16n8k16`, and gives M, N and K.
  std::array<unsigned, 3> shape();
  /// Takes the leftmost type that is left.
  Type type();
  Space space();
  /// Takes .rn, .rz, .rm, .rp or .rna.
  std::optional<Rounding> rounding();

  size_t operandsLeft() const { return statement->operands.size() - nextOperand; }
  /// How many registers the operand `ahead` of the next one lists.
  size_t listLength(size_t ahead = 0) const;
  bool nextIs(Operand::Kind kind) const;
  /// The width of the next operand; zero unless it is a register.
  unsigned nextBits();

  /// Loads, stores and conversions may name a register wider than their type.
  enum Fit { Exact, OrWider };
  Register source(unsigned bits, Fit fit = Exact);
  Register destination(unsigned bits, Fit fit = Exact);
  std::vector<Register> sources(size_t count, unsigned bits, Fit fit = Exact);
  std::vector<Register> destinations(size_t count, unsigned bits, Fit fit = Exact);
  /// `d` or `d|p`. Without a predicate, the second register is the sink.
  std::pair<Register, Register> destinationAndPredicate(unsigned bits);
  /// A source that may be negated.
  Register condition();
  uint64_t immediate();
  Address address();
  /// `[base, {x, y}]`.
  std::pair<Address, std::vector<Register>> addressWithCoordinates(size_t rank);
  uint32_t label();
  /// The labels of the .branchtargets that the next operand names.
  std::vector<uint32_t> jumpTable();

  Register literal(uint64_t value, unsigned bits, bool isSharedAddress = false);
  /// Marks an instruction that the whole warp executes together.
  void wholeWarp() { instruction.members = literal(allLanes, 32); }
  /// The same, for one that says so with .sync.aligned.
  void expectSyncAligned();
  /// Notes the size of an access, for the granularity of race tracking.
  void accesses(Space space, unsigned bytes, bool writes);

  Kernel &kernel;
  Instruction instruction;

private:
  const Operand &take();
  std::span<const Operand> takeList(size_t count);
  Register allocate(unsigned bits);
  std::optional<Register> findRegister(std::string_view registerName);
  uint32_t findLabel(std::string_view labelName) const;
  Register resolveSource(const Operand &operand, unsigned bits, Fit fit);
  Register resolveDestination(const Operand &operand, unsigned bits, Fit fit);
  Register resolveCondition(const Operand &operand);
  Address resolveAddress(const Operand &operand);

  const EntrySyntax &entry;
  const Symbols &symbols;
  /// By scope. Registers get rows as they are first used, so neighbours in time are so in memory.
  std::vector<std::unordered_map<std::string_view, Register>> registers;
  std::map<std::tuple<uint64_t, unsigned, bool>, Register> literals;
  /// Where `_` is written.
  Register sink;

  const Statement *statement = nullptr;
  std::string_view name;
  std::vector<std::string_view> modifiers;
  size_t nextOperand = 0;
};

using DecodeFunction = Action (*)(Decoder &);
using OpcodeTable = std::unordered_map<std::string_view, DecodeFunction>;

/// Null if there is no such special register.
decltype(Preset::special) findSpecialRegister(std::string_view name);

} // namespace tilec::emulator
