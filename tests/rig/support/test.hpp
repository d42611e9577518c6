// SPDX-License-Identifier: LGPL-2.1-or-later
// All that a test case needs.
//
// Each case runs in a process of its own, so it need not free what it makes, and a crash or a hang
// fails that case alone. Its sections and generated values share that process. A case fails if it
// asserts nothing, or if the module still holds something of it after it has exited.
#pragma once

#include "support/catch.hpp"
#include "support/command.hpp"
#include "support/files.hpp"
#include "support/guarded.hpp"
#include "support/memory.hpp"
#include "support/node.hpp"
#include "support/peer.hpp"
#include "support/process.hpp"
#include "support/reports.hpp"
#include "support/settings.hpp"
#include "support/site.hpp"
#include "support/skip.hpp"
#include "support/wait.hpp"
