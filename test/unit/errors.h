#pragma once

#include "base/error.h"

#include <gtest/gtest.h>

namespace tilec {

template <typename Action>
void expectError(Action action, const std::string &message) {
  try {
    action();
    ADD_FAILURE() << "expected the error: " << message;
  } catch (const Error &error) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, message, error.what());
  }
}

} // namespace tilec
