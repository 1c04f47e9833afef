#pragma once

#include "model/geometry.h"

namespace tilec::model {

/// The bytes that a launch moves to and from DRAM. Tiles that run at about the same time share what
/// they load alike through L2: at least the `resident` ones, and as many more as `cacheBytes` holds
/// the data of.
double dramBytes(const Body &body, const Geometry &geometry, const LaunchChoice &choice,
                 double resident, double cacheBytes);

/// The axis of the grid along which tiles have the most bytes of their loops' loads in common.
std::optional<int> sharingAxis(const Body &body, const Geometry &geometry);

} // namespace tilec::model
