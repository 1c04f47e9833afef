#include "emulator/parser.h"

#include "emulator/lexer.h"
#include "emulator/number_format.h"

namespace tilec::emulator {
namespace {

class Parser {
public:
  explicit Parser(std::string_view ptx) : lexer(ptx) {}

  ModuleSyntax parse() {
    try {
      parseHeader();
      while (!lexer.peek().empty())
        parseTopLevel();
    } catch (const Fault &fault) {
      fail("malformed PTX at line ", lexer.line(), ": ", fault.what());
    }
    return std::move(module);
  }

private:
  void parseHeader() {
    lexer.expect(".version");
    lexer.take();
    lexer.expect(".target");
    if (!lexer.peek().starts_with("sm_"))
      lexer.unexpected("a target such as sm_90a");
    std::string_view target = lexer.take();
    std::from_chars(target.data() + 3, std::to_address(target.end()), module.architecture);
    skipRestOfLine();
    lexer.expect(".address_size");
    lexer.expect("64");
  }

  void parseTopLevel() {
    if (lexer.accept(".visible") || lexer.accept(".extern") || lexer.accept(".weak")) {
      if (lexer.peek().empty())
        lexer.unexpected("a declaration");
    } else if (lexer.accept(".file")) {
      uint32_t index = lexer.takeInteger();
      module.files.paths[index] = lexer.takeString();
      skipRestOfLine();
    } else if (lexer.accept(".section")) {
      skipPast("}");
    } else if (lexer.accept(".pragma")) {
      skipPast(";");
    } else if (lexer.accept(".entry")) {
      parseEntry();
    } else if (lexer.accept(".global") || lexer.accept(".const")) {
      parseVariableStatement(Space::Global, module.variables);
    } else if (lexer.accept(".shared")) {
      parseVariableStatement(Space::Shared, module.variables);
    } else if (lexer.accept(".func")) {
      if (lexer.accept("("))
        skipPast(")");
      if (lexer.takeName() != "vprintf")
        fail("the emulator does not run device functions; inline them");
      skipPast(";");
    } else {
      lexer.unexpected("a declaration");
    }
  }

  void skipRestOfLine() {
    while (!lexer.peek().empty() && lexer.line() == lexer.previousLine())
      lexer.take();
  }

  void skipPast(std::string_view last) {
    while (!lexer.accept(last))
      lexer.take();
  }

  Type parseType() {
    auto type = lexer.peek().starts_with('.') ? typeNamed(lexer.peek().substr(1)) : std::nullopt;
    if (!type)
      lexer.unexpected("a type");
    lexer.take();
    return *type;
  }

  uint32_t parseSize() {
    uint64_t size = lexer.takeInteger();
    if (size == 0 || size > 1 << 26)
      fail("the size ", size, " is out of range");
    return size;
  }

  Variable parseVariable(Space space) {
    Variable variable;
    variable.space = space;
    if (lexer.accept(".align"))
      variable.alignment = parseSize();
    uint32_t elementBytes = (parseType().bits + 7) / 8;
    variable.alignment = std::max(variable.alignment, elementBytes);
    if (lexer.accept(".ptr")) {
      lexer.accept(".global");
      if (lexer.accept(".align"))
        parseSize();
    }
    variable.name = lexer.takeName();
    variable.bytes = elementBytes;
    if (lexer.accept("[")) {
      variable.bytes *= space == Space::Shared && lexer.peek() == "]" ? 0 : parseSize();
      lexer.expect("]");
    }
    if (space == Space::Global && lexer.accept("="))
      parseInitialValue(variable, elementBytes);
    return variable;
  }

  void parseInitialValue(Variable &variable, uint32_t elementBytes) {
    bool braced = lexer.accept("{");
    do {
      bool negative = lexer.accept("-");
      uint64_t value = literalValue(lexer.take(), negative, 8 * elementBytes);
      for (uint32_t i = 0; i < elementBytes; ++i)
        variable.initialValue.push_back(std::byte(value >> 8 * i));
    } while (braced && lexer.accept(","));
    if (braced)
      lexer.expect("}");
    if (variable.initialValue.size() > variable.bytes)
      fail(variable.name, " has more initial values than elements");
  }

  void parseVariableStatement(Space space, std::vector<Variable> &variables) {
    variables.push_back(parseVariable(space));
    lexer.expect(";");
  }

  Extents parseExtents() {
    Extents extents{parseSize(), 1, 1};
    for (size_t axis = 1; axis < extents.size() && lexer.accept(","); ++axis)
      extents[axis] = parseSize();
    return extents;
  }

  uint32_t parseExtentProduct() {
    auto [x, y, z] = parseExtents();
    return x * y * z;
  }

  void parseEntry() {
    EntrySyntax &entry = module.entries.emplace_back();
    entry.name = lexer.takeName();
    if (lexer.accept("(") && !lexer.accept(")")) {
      do {
        lexer.expect(".param");
        entry.variables.push_back(parseVariable(Space::Parameter));
      } while (lexer.accept(","));
      lexer.expect(")");
    }
    while (!lexer.accept("{"))
      parseEntryDirective(entry);
    origin = {};
    entry.scopes.emplace_back();
    for (std::optional<uint32_t> scope = 0; scope;) {
      if (lexer.accept("{")) {
        entry.scopes.emplace_back().parent = scope;
        scope = entry.scopes.size() - 1;
      } else if (lexer.accept("}")) {
        scope = entry.scopes[*scope].parent;
      } else {
        parseBodyItem(entry, *scope);
      }
    }
  }

  void parseEntryDirective(EntrySyntax &entry) {
    if (lexer.accept(".reqntid")) {
      entry.requiredThreads = parseExtentProduct();
    } else if (lexer.accept(".maxntid")) {
      entry.maxThreads = std::min(entry.maxThreads, parseExtentProduct());
    } else if (lexer.accept(".minnctapersm") || lexer.accept(".maxnreg")) {
      parseSize();
    } else if (lexer.accept(".reqnctapercluster")) {
      entry.cluster.shape = parseExtents();
    } else if (lexer.accept(".maxclusterrank")) {
      entry.cluster.maxCtas = parseSize();
    } else if (lexer.accept(".explicitcluster")) {
      entry.cluster.isRequired = true;
    } else {
      lexer.unexpected("the body of the kernel");
    }
  }

  void parseBodyItem(EntrySyntax &entry, uint32_t scope) {
    // The parameters of a call are as good as registers.
    if (lexer.accept(".reg") || lexer.accept(".param")) {
      parseRegisters(entry.scopes[scope]);
    } else if (lexer.accept(".loc")) {
      origin.sourceFile = lexer.takeInteger();
      origin.sourceLine = lexer.takeInteger();
      skipRestOfLine();
    } else if (lexer.accept(".pragma")) {
      skipPast(";");
    } else if (lexer.accept(".local")) {
      parseVariableStatement(Space::Local, entry.variables);
    } else if (lexer.accept(".shared")) {
      parseVariableStatement(Space::Shared, entry.variables);
    } else if (!lexer.accept(";")) {
      parseStatementOrLabel(entry, scope);
    }
  }

  void parseRegisters(Scope &scope) {
    unsigned bits = lexer.accept(".b128") ? 128 : parseType().bits;
    do {
      RegisterDeclaration &declaration = scope.registers[lexer.takeName()];
      declaration.bits = bits;
      if (lexer.accept("<")) {
        declaration.count = lexer.takeInteger();
        lexer.expect(">");
      }
    } while (lexer.accept(","));
    lexer.expect(";");
  }

  void parseStatementOrLabel(EntrySyntax &entry, uint32_t scope) {
    Statement statement;
    statement.scope = scope;
    statement.origin = origin;
    statement.origin.ptxLine = lexer.line();
    auto start = lexer.peek().begin();
    if (lexer.accept("@"))
      statement.guard = parseScalar();
    statement.opcode = lexer.takeName();
    if (!statement.guard && lexer.accept(":")) {
      if (!entry.scopes[scope].labels.emplace(statement.opcode, entry.statements.size()).second)
        fail("the label ", statement.opcode, " is defined twice");
      if (lexer.accept(".branchtargets"))
        parseBranchTargets(entry, std::move(statement));
      return;
    }
    if (lexer.peek() != ";") {
      // A call's results and arguments are in parentheses, which group nothing that matters here.
      bool isCall = statement.opcode.starts_with("call");
      do {
        if (isCall)
          lexer.accept("(");
        statement.operands.push_back(parseOperand());
        if (isCall)
          lexer.accept(")");
      } while (lexer.accept(","));
      if (isCall)
        std::erase_if(statement.operands, [](const Operand &x) { return x.text == "vprintf"; });
    }
    statement.origin.text = {start, lexer.peek().begin()};
    lexer.expect(";");
    moveCallParameter(statement, entry.scopes[scope]);
    entry.statements.push_back(std::move(statement));
  }

  static void moveCallParameter(Statement &statement, const Scope &scope) {
    if (!statement.opcode.substr(std::min<size_t>(2, statement.opcode.size()))
             .starts_with(".param"))
      return;
    for (Operand &operand : statement.operands) {
      if (operand.kind == Operand::Address && scope.registers.contains(operand.elements[0].text)) {
        operand = Operand(operand.elements[0]);
        statement.opcode = statement.opcode.ends_with("64") ? "mov.b64" : "mov.b32";
      }
    }
  }

  /// A jump table is kept as a statement that does nothing, so that its label finds it.
  void parseBranchTargets(EntrySyntax &entry, Statement statement) {
    statement.origin.text = statement.opcode = ".branchtargets";
    do
      statement.operands.push_back(parseScalar());
    while (lexer.accept(","));
    lexer.expect(";");
    entry.statements.push_back(std::move(statement));
  }

  Operand parseScalar() {
    Operand operand;
    if (lexer.peek() == "-" || lexer.atNumber()) {
      operand.kind = Operand::Number;
      operand.negated = lexer.accept("-");
      operand.text = lexer.take();
      return operand;
    }
    operand.negated = lexer.accept("!");
    operand.text = lexer.takeName();
    if (lexer.accept("+") || lexer.peek() == "-")
      operand.offset = lexer.takeInteger();
    return operand;
  }

  Operand parseScalarOrList() {
    Operand list;
    list.kind = Operand::List;
    if (lexer.accept("{")) {
      do
        list.elements.push_back(parseScalar());
      while (lexer.accept(","));
      lexer.expect("}");
      return list;
    }
    Operand first = parseScalar();
    if (!lexer.accept("|"))
      return first;
    list.elements = {first, parseScalar()};
    return list;
  }

  Operand parseOperand() {
    if (!lexer.accept("["))
      return parseScalarOrList();
    Operand address;
    address.kind = Operand::Address;
    do
      address.elements.push_back(parseScalarOrList());
    while (lexer.accept(","));
    lexer.expect("]");
    return address;
  }

  Lexer lexer;
  ModuleSyntax module;
  /// Holds the last .loc.
  Origin origin;
};

} // namespace

std::string SourceFiles::prefix(const Origin &origin) const {
  auto path = paths.find(origin.sourceFile);
  if (path == paths.end() || origin.sourceLine == 0)
    return "";
  return concat(path->second, ":", origin.sourceLine, ": ");
}

std::string SourceFiles::quote(const Origin &origin) {
  // An MMA may list hundreds of registers.
  constexpr size_t longest = 140;
  std::string text;
  for (char c : origin.text) {
    bool blank = c == ' ' || c == '\t' || c == '\n';
    if (!blank || !text.ends_with(' '))
      text += blank ? ' ' : c;
  }
  if (text.size() > longest)
    text = text.substr(0, longest) + "...";
  return concat("PTX line ", origin.ptxLine, " `", text, "`");
}

ModuleSyntax parseModule(std::string_view ptx) { return Parser(ptx).parse(); }

} // namespace tilec::emulator
