#include "npy.h"

#include "base/error.h"
#include "base/file.h"
#include "base/signature.h"
#include "base/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>
#include <llvm/Support/Regex.h>

#include <fstream>

namespace tilec::cli {

using llvm::StringRef;
using reference::readBytes;

constexpr llvm::StringLiteral magic = "\x93NUMPY";

static llvm::SmallVector<StringRef> field(StringRef header, const std::string &key,
                                          const std::string &pattern) {
  llvm::SmallVector<StringRef> groups;
  llvm::Regex("['\"]" + key + "['\"] *: *" + pattern).match(header, &groups);
  return groups;
}

void NpyFile::parseHeader() {
  StringRef rest = contents;
  if (!rest.consume_front(magic))
    throw Error(rest.starts_with("PK") ? "it is a .npz archive; save each array with numpy.save"
                                       : "it is not a .npy file");
  if (rest.size() < 6)
    throw Error("it is truncated");
  if (rest[0] < 1 || rest[0] > 3)
    throw Error("its format version is " + std::to_string(rest[0]) + ", not 1, 2 or 3");
  const auto *length = reinterpret_cast<const std::byte *>(rest.data() + 2);
  size_t headerStart = magic.size() + (rest[0] == 1 ? 4 : 6);
  dataStart =
      headerStart + (rest[0] == 1 ? readBytes<uint16_t>(length) : readBytes<uint32_t>(length));
  if (contents.size() < dataStart)
    throw Error("it is truncated");

  StringRef header = StringRef(contents).slice(headerStart, dataStart);
  if (!field(header, "descr", "['\"][|]O").empty())
    throw Error("it holds pickled Python objects, not numbers");
  auto type = field(header, "descr", "['\"]([<>|=])(f[1248]|[iu][1248]|b1|V[12])['\"]");
  auto order = field(header, "fortran_order", "(True|False)");
  auto sizes = field(header, "shape", "\\(([0-9, ]*)\\)");
  if (type.empty() || order.empty() || sizes.empty())
    throw Error("it does not hold an array of floats, integers or bools");
  byteOrder = type[1][0];
  kind = type[2][0];
  elementBytes = type[2][1] - '0';
  fortranOrder = order[1] == "True";

  uint64_t bytes = elementBytes;
  llvm::SmallVector<StringRef> entries;
  llvm::SplitString(sizes[1], entries, ", ");
  for (StringRef entry : entries) {
    if (!llvm::to_integer(entry, shape.emplace_back(), 10) || shape.back() > maxSize)
      throw Error("its shape has the size " + entry.str());
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, shape.back());
  }
  if (contents.size() - dataStart < bytes)
    throw Error("it is truncated: the shape " + bracketed(shape) + " needs " +
                std::to_string(bytes) + " bytes of data, and it has " +
                std::to_string(contents.size() - dataStart));
}

NpyFile::NpyFile(const std::filesystem::path &file) : NpyFile(file, readFile(file)) {}

NpyFile::NpyFile(const std::filesystem::path &file, std::string contents)
    : file(file), contents(std::move(contents)) {
  try {
    parseHeader();
  } catch (const Error &error) {
    throw Error("cannot read " + file.string() + ": " + error.what());
  }
}

// ml_dtypes saves bf16 as <V2, e4m3 and e8m0 as <V1, and e5m2 as <f1. NumPy's own plain bytes are
// |V2 and |V1.
DType NpyFile::floatType(DType wanted) const {
  if (kind != 'V')
    return elementBytes == 1 ? TILEC_E5M2 : elementBytes == 2 ? TILEC_F16 : TILEC_F32;
  if (elementBytes == 2 ? wanted == TILEC_BF16
                        : wanted == TILEC_E4M3 || wanted == TILEC_E8M0 ||
                              (wanted == TILEC_E5M2 && byteOrder == '|'))
    return wanted;
  throw Error(std::string("it holds ") + (elementBytes == 2 ? "bf16" : "e4m3") +
              " or other untyped values of that width, but the argument is " +
              std::string(dtypes[wanted].name) + "; save it as float32 to have it converted");
}

long double NpyFile::element(int64_t index, DType floats) const {
  std::byte bytes[8] = {};
  std::memcpy(bytes, &contents[dataStart + index * elementBytes], elementBytes);
  if (byteOrder == '>')
    std::reverse(bytes, bytes + elementBytes);
  if (kind == 'f' || kind == 'V')
    return elementBytes == 8 ? readBytes<double>(bytes) : reference::loadNumber(floats, bytes).real;
  auto bits = readBytes<uint64_t>(bytes);
  return kind == 'i' ? static_cast<long double>(llvm::SignExtend64(bits, 8 * elementBytes)) : bits;
}

Array NpyFile::as(DType dtype) const {
  Array array(dtype, shape);
  try {
    DType floats = floatType(dtype);
    for (int64_t i = 0; i < array.size(); ++i) {
      int64_t stored = fortranOrder ? 0 : i;
      for (int64_t rest = i, axis = std::ssize(shape) - 1; fortranOrder && axis >= 0;
           rest /= shape[axis--])
        stored = stored * shape[axis] + rest % shape[axis];
      array.set(i, element(stored, floats));
    }
  } catch (const Error &error) {
    throw Error("cannot read " + file.string() + ": " + error.what());
  }
  return array;
}

bool NpyFile::isFromTilec(const std::filesystem::path &file) {
  // The header starts after ten bytes. NumPy ends a shape with "5), }" where tilec has "5, )}".
  std::ifstream stream(file, std::ios::binary);
  std::string start(10, '\0'), header;
  std::getline(stream.read(start.data(), std::ssize(start)), header);
  return start.starts_with(magic) &&
         llvm::Regex("^[{]'descr': '...', 'fortran_order': False, 'shape': [(]([0-9]+, )*[)][}] *$")
             .match(header);
}

std::string npyContents(const Array &array) {
  if (array.dtype == TILEC_BF16 ||
      (dtypes[array.dtype].isFloat && dtypes[array.dtype].bytes == 1)) {
    Array widened(TILEC_F32, array.shape);
    for (int64_t i = 0; i < array.size(); ++i)
      widened.set(i, array.at(i));
    return npyContents(widened);
  }
  if (!array.strides.empty())
    return npyContents(array.withStrides({}));
  const DTypeInfo &info = dtypes[array.dtype];
  char kind = info.isFloat ? 'f' : array.dtype == TILEC_BOOL ? 'b' : info.isUnsigned ? 'u' : 'i';
  std::string type = std::string{info.bytes == 1 ? '|' : '<', kind} + std::to_string(info.bytes);
  std::string header = "{'descr': '" + type + "', 'fortran_order': False, 'shape': (";
  for (int64_t size : array.shape)
    header += std::to_string(size) + ", ";
  header += ")}";
  // With the ten bytes before it and a newline, the header fills whole 64-byte lines.
  header.resize(llvm::alignTo(header.size() + 11, 64) - 11, ' ');
  header += '\n';
  return magic.str() +
         std::string{1, 0, static_cast<char>(header.size()),
                     static_cast<char>(header.size() >> 8)} +
         header +
         std::string(reinterpret_cast<const char *>(array.bytes.data()), array.bytes.size());
}

} // namespace tilec::cli
