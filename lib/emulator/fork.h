#pragma once

#include <mutex>
#include <pthread.h>

namespace tilec {

/// Makes every fork wait for `mutex`. A child that was forked while another thread held it would
/// find it locked for good, and that thread's work half done. Call it once, to initialise a global.
template <std::mutex &mutex>
bool holdAcrossFork() {
  auto unlock = [] { mutex.unlock(); };
  return pthread_atfork([] { mutex.lock(); }, unlock, unlock) == 0;
}

} // namespace tilec
