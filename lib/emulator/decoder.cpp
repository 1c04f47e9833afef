#include "emulator/decoder.h"

#include "emulator/instructions/opcodes.h"
#include "emulator/lexer.h"

#include <algorithm>

namespace tilec::emulator {
namespace {

/// Takes `prefix` and the decimal number after it from the front of `text`.
std::optional<unsigned> takeNumbered(std::string_view &text, std::string_view prefix) {
  if (!text.starts_with(prefix))
    return std::nullopt;
  unsigned number = 0;
  const char *last = std::to_address(text.end());
  auto [end, error] = std::from_chars(text.data() + prefix.size(), last, number);
  if (error != std::errc())
    return std::nullopt;
  text = {end, last};
  return number;
}

void checkWidth(const Operand &operand, Register found, unsigned bits, Decoder::Fit fit) {
  if (found.bits != bits && (fit == Decoder::Exact || found.bits < bits))
    fail(operand.text, " has ", found.bits, " bits where ", bits, " are needed");
}

} // namespace

Decoder::Decoder(const EntrySyntax &entry, const Symbols &symbols, Kernel &kernel)
    : kernel(kernel), entry(entry), symbols(symbols), registers(entry.scopes.size()),
      sink(allocate(128)) {}

Instruction Decoder::decode(const Statement &next) {
  statement = &next;
  nextOperand = 0;
  instruction = {};
  instruction.origin = next.origin;
  if (next.opcode == ".branchtargets") {
    instruction.action = doNothing;
    return std::move(instruction);
  }

  modifiers.clear();
  name = next.opcode.substr(0, next.opcode.find('.'));
  for (std::string_view rest = next.opcode.substr(name.size()); !rest.empty();) {
    modifiers.push_back(rest.substr(1, rest.find('.', 1) - 1));
    rest.remove_prefix(modifiers.back().size() + 1);
  }

  auto known = opcodes().find(name);
  if (known == opcodes().end())
    fail("unknown instruction ", next.opcode);
  if (next.guard)
    instruction.guard = resolveCondition(*next.guard);
  instruction.action = known->second(*this);
  if (!modifiers.empty())
    fail("unknown instruction: ", name, " with .", modifiers.front());
  if (operandsLeft() > 0)
    fail("too many operands");
  return std::move(instruction);
}

bool Decoder::accept(std::string_view modifier) {
  auto found = std::ranges::find(modifiers, modifier);
  if (found == modifiers.end())
    return false;
  modifiers.erase(found);
  return true;
}

void Decoder::expect(std::string_view modifier) { expectOneOf({modifier}); }

std::string_view Decoder::acceptOneOf(std::initializer_list<std::string_view> choices) {
  for (std::string_view choice : choices)
    if (accept(choice))
      return choice;
  return {};
}

std::string_view Decoder::expectOneOf(std::initializer_list<std::string_view> choices) {
  std::string_view choice = acceptOneOf(choices);
  if (choice.empty()) {
    std::string list;
    for (std::string_view each : choices)
      list += concat(list.empty() ? "." : " or .", each);
    fail("unknown instruction: ", name, " without ", list);
  }
  return choice;
}

std::optional<unsigned> Decoder::acceptNumbered(std::string_view prefix) {
  for (std::string_view modifier : modifiers) {
    std::string_view rest = modifier;
    if (auto number = takeNumbered(rest, prefix); number && rest.empty()) {
      accept(modifier);
      return number;
    }
  }
  return std::nullopt;
}

std::array<unsigned, 3> Decoder::shape() {
  for (std::string_view modifier : modifiers) {
    std::string_view rest = modifier;
    auto m = takeNumbered(rest, "m"), n = takeNumbered(rest, "n"), k = takeNumbered(rest, "k");
    if (m && n && k && rest.empty()) {
      accept(modifier);
      return {*m, *n, *k};
    }
  }
  fail("unknown instruction: ", name, " without a shape");
}

Type Decoder::type() {
  for (std::string_view modifier : modifiers)
    if (auto found = typeNamed(modifier)) {
      accept(modifier);
      return *found;
    }
  fail("unknown instruction: ", name, " without a type that the emulator knows");
}

Space Decoder::space() {
  if (accept("shared") || accept("shared::cta"))
    return Space::Shared;
  if (accept("shared::cluster"))
    return Space::ClusterShared;
  // Constants are kept among the globals.
  if (accept("global") || accept("const"))
    return Space::Global;
  if (accept("param") || accept("param::entry"))
    return Space::Parameter;
  return accept("local") ? Space::Local : Space::Generic;
}

std::optional<Rounding> Decoder::rounding() {
  static constexpr std::pair<std::string_view, Rounding> modes[] = {{"rn", Rounding::NearestEven},
                                                                    {"rz", Rounding::Zero},
                                                                    {"rm", Rounding::Down},
                                                                    {"rp", Rounding::Up},
                                                                    {"rna", Rounding::NearestAway}};
  for (auto [modifier, mode] : modes)
    if (accept(modifier))
      return mode;
  return std::nullopt;
}

size_t Decoder::listLength(size_t ahead) const {
  if (nextOperand + ahead >= statement->operands.size())
    fail("too few operands");
  const Operand &operand = statement->operands[nextOperand + ahead];
  return operand.kind == Operand::List ? operand.elements.size() : 1;
}

bool Decoder::nextIs(Operand::Kind kind) const {
  return operandsLeft() > 0 && statement->operands[nextOperand].kind == kind;
}

unsigned Decoder::nextBits() {
  if (!nextIs(Operand::Name))
    return 0;
  return findRegister(statement->operands[nextOperand].text).value_or(Register()).bits;
}

const Operand &Decoder::take() {
  if (operandsLeft() == 0)
    fail("too few operands");
  return statement->operands[nextOperand++];
}

std::span<const Operand> Decoder::takeList(size_t count) {
  if (listLength() != count)
    fail("operand ", nextOperand + 1, " lists ", listLength(), " registers instead of ", count);
  const Operand &operand = take();
  return {operand.kind == Operand::List ? operand.elements.data() : &operand, count};
}

Register Decoder::allocate(unsigned bits) {
  Register fresh{kernel.registerRows, uint8_t(bits)};
  kernel.registerRows += (bits + 31) / 32;
  return fresh;
}

Register Decoder::literal(uint64_t value, unsigned bits, bool isSharedAddress) {
  if (bits > 64)
    fail("an operand of ", bits, " bits must be a register");
  auto [found, isNew] = literals.try_emplace({value, bits, isSharedAddress});
  if (isNew) {
    found->second = allocate(bits);
    kernel.presets.push_back({found->second, value, nullptr, isSharedAddress});
  }
  return found->second;
}

std::optional<Register> Decoder::findRegister(std::string_view registerName) {
  std::string_view stem = registerName.substr(0, registerName.find_last_not_of("0123456789") + 1);
  for (std::optional scope = statement->scope; scope; scope = entry.scopes[*scope].parent) {
    if (auto used = registers[*scope].find(registerName); used != registers[*scope].end())
      return used->second;
    const auto &declared = entry.scopes[*scope].registers;
    auto found = declared.find(registerName);
    if (found == declared.end()) {
      found = declared.find(stem);
      std::string_view rest = registerName;
      if (found == declared.end() || takeNumbered(rest, stem).value_or(~0U) >= found->second.count)
        continue;
    }
    return registers[*scope][registerName] = allocate(found->second.bits);
  }
  auto special = findSpecialRegister(registerName);
  if (!special)
    return std::nullopt;
  kernel.presets.push_back({allocate(32), 0, special});
  return registers[0][registerName] = kernel.presets.back().target;
}

Register Decoder::resolveSource(const Operand &operand, unsigned bits, Fit fit) {
  if (operand.kind == Operand::Number)
    return literal(literalValue(operand.text, operand.negated, bits), bits);
  if (operand.kind != Operand::Name || operand.negated)
    fail("expected a register or a number");
  if (auto found = findRegister(operand.text)) {
    checkWidth(operand, *found, bits, fit);
    if (operand.offset != 0)
      fail("only an address may add an offset to ", operand.text);
    instruction.rowsRead.push_back(found->row);
    return *found;
  }
  auto symbol = symbols.find(operand.text);
  if (symbol == symbols.end())
    fail(operand.text, " is not declared");
  return literal(symbol->second.address + operand.offset, bits, symbol->second.isShared);
}

Register Decoder::resolveDestination(const Operand &operand, unsigned bits, Fit fit) {
  if (operand.kind != Operand::Name || operand.negated || operand.offset != 0 ||
      findSpecialRegister(operand.text))
    fail("the destination must be a register");
  if (operand.text == "_")
    return {sink.row, uint8_t(bits)};
  auto found = findRegister(operand.text);
  if (!found)
    fail(operand.text, " is not declared");
  checkWidth(operand, *found, bits, fit);
  instruction.rowsWritten.push_back(found->row);
  return *found;
}

Register Decoder::resolveCondition(const Operand &operand) {
  Operand plain = operand;
  plain.negated = false;
  Register result = resolveSource(plain, 1, Exact);
  result.negated = operand.negated && operand.kind == Operand::Name;
  return result;
}

Register Decoder::source(unsigned bits, Fit fit) {
  return resolveSource(takeList(1)[0], bits, fit);
}

Register Decoder::destination(unsigned bits, Fit fit) {
  return resolveDestination(takeList(1)[0], bits, fit);
}

std::vector<Register> Decoder::sources(size_t count, unsigned bits, Fit fit) {
  std::vector<Register> result;
  for (const Operand &operand : takeList(count))
    result.push_back(resolveSource(operand, bits, fit));
  return result;
}

std::vector<Register> Decoder::destinations(size_t count, unsigned bits, Fit fit) {
  std::vector<Register> result;
  for (const Operand &operand : takeList(count))
    result.push_back(resolveDestination(operand, bits, fit));
  return result;
}

std::pair<Register, Register> Decoder::destinationAndPredicate(unsigned bits) {
  if (listLength() == 1)
    return {destination(bits), {sink.row, 1}};
  auto pair = takeList(2);
  return {resolveDestination(pair[0], bits, Exact), resolveDestination(pair[1], 1, Exact)};
}

Register Decoder::condition() { return resolveCondition(take()); }

uint64_t Decoder::immediate() {
  const Operand &operand = take();
  if (operand.kind != Operand::Number)
    fail("operand ", nextOperand, " must be a number");
  return literalValue(operand.text, operand.negated, 64);
}

Address Decoder::resolveAddress(const Operand &operand) {
  Operand base = operand;
  base.offset = 0;
  bool isRegister = base.kind == Operand::Name && findRegister(base.text);
  return {resolveSource(base, isRegister ? 32 : 64, OrWider), operand.offset};
}

Address Decoder::address() {
  const Operand &operand = take();
  if (operand.kind != Operand::Address || operand.elements.size() != 1)
    fail("operand ", nextOperand, " must be an address");
  return resolveAddress(operand.elements[0]);
}

std::pair<Address, std::vector<Register>> Decoder::addressWithCoordinates(size_t rank) {
  const Operand &operand = take();
  if (operand.kind != Operand::Address || operand.elements.size() != 2 ||
      operand.elements[1].elements.size() != rank)
    fail("operand ", nextOperand, " must be a tensor map and ", rank, " coordinates");
  std::vector<Register> coordinates;
  for (const Operand &coordinate : operand.elements[1].elements)
    coordinates.push_back(resolveSource(coordinate, 32, Exact));
  return {resolveAddress(operand.elements[0]), coordinates};
}

uint32_t Decoder::findLabel(std::string_view labelName) const {
  for (std::optional scope = statement->scope; scope; scope = entry.scopes[*scope].parent) {
    const auto &labels = entry.scopes[*scope].labels;
    if (auto found = labels.find(labelName); found != labels.end())
      return found->second;
  }
  fail("the label ", labelName, " is not defined");
}

uint32_t Decoder::label() { return findLabel(take().text); }

std::vector<uint32_t> Decoder::jumpTable() {
  uint32_t table = label();
  if (table == entry.statements.size() || entry.statements[table].opcode != ".branchtargets")
    fail("the label does not name a .branchtargets");
  std::vector<uint32_t> targets;
  for (const Operand &target : entry.statements[table].operands)
    targets.push_back(findLabel(target.text));
  return targets;
}

void Decoder::expectSyncAligned() {
  expect("sync");
  expect("aligned");
  wholeWarp();
}

void Decoder::accesses(Space space, unsigned bytes, bool writes) {
  if (space == Space::Shared || space == Space::ClusterShared || space == Space::Generic)
    kernel.sharedGranule = std::min(kernel.sharedGranule, bytes);
  if (writes && (space == Space::Global || space == Space::Generic))
    kernel.globalGranule = std::min(kernel.globalGranule, bytes);
}

} // namespace tilec::emulator
