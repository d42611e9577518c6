# SPDX-License-Identifier: LGPL-2.1-or-later
xpmem_add_suite(conformance
    arguments.cpp clients.cpp coherence.cpp collectives.cpp debuggers.cpp ioctls.cpp mappings.cpp
    names.cpp permissions.cpp processes.cpp protection.cpp sources.cpp teardown.cpp)
