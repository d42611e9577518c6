# SPDX-License-Identifier: LGPL-2.1-or-later
xpmem_add_suite(integration
    ahead.cpp bailout.cpp bystanders.cpp copies.cpp disk.cpp faults.cpp foreign.cpp helpers.cpp keeping.cpp
    limits.cpp lingering.cpp mailboxes.cpp migration.cpp mocks.cpp oom.cpp placeholders.cpp races.cpp
    reasons.cpp reclaim.cpp reports.cpp requests.cpp rights.cpp signals.cpp stalls.cpp tlb.cpp tracing.cpp)
