#pragma once

constexpr int amount = 1;
