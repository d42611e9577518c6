# SPDX-License-Identifier: LGPL-2.1-or-later
# The targets that test, benchmark and demonstrate.

# make check, as steps that run side by side. Each step leaves a log in $(XPMEM_RESULTS).

export XPMEM_RESULTS := $(XPMEM_BUILD)/results
CHECK_KERNELS := 6.1 6.12
GUEST_SUITES := conformance integration api preload cli stress
SUITE ?=
CASE ?=
export CASE

step = @tests/rig/driver/step $(@:step-%=%)
# $(call guest,KERNEL)
guest = tests/rig/vm/run --kernel $(1) --numa
check_steps = step-style step-tidy step-unit $(CHECK_KERNELS:%=step-guest-%)

.PHONY: check test shell check-debug check-slow check-harness check-steps

check: ## Run the linters and the suites, on the host and in guests on both kernels
	@tests/rig/driver/run $(check_steps)

check-debug: ## Run the suites on the debug kernel, which takes 10 minutes to build once
	@tests/rig/driver/run $(debug_steps) step-debug-harness step-page-table-check

check-slow: ## Run the cases that are too slow for make check
	@tests/rig/driver/run step-slow

check-harness: ## Check that the harness fails when it should
	@tests/rig/driver/run step-harness

# For .ci/run.
check-steps:
	@tests/rig/driver/run $(STEPS)

test: tests ## Run one suite in a guest: make test SUITE=integration [CASE='*mailbox*'] [KERNEL=debug]
	@test -x '$(BUILD)/tests/suites/$(SUITE)/test-$(SUITE)' || { echo 'Set SUITE to one of: $(GUEST_SUITES)' >&2; exit 2; }
	@$(call guest,$(KERNEL)) --timeout 3600 '$(XPMEM_BUILD)/tests/suites/$(SUITE)/test-$(SUITE)' $(if $(CASE),"$$CASE")

shell: tests ## Open a root shell in a guest that has the module loaded
	@PATH="$(XPMEM_BUILD)/tools/xpmemctl:$$PATH" XPMEM_SUITES='$(XPMEM_BUILD)/tests/qualify' $(call guest,$(KERNEL))

step-configure:
	$(step) --setup $(MAKE) -s configure-tests

step-build: step-configure
	$(step) --setup env $(compile)

step-vader: step-build
	$(step) --setup tests/system/clients/openmpi4/build-vader

$(CHECK_KERNELS:%=step-modules-%) step-modules-debug: step-modules-%:
	$(step) --setup tests/rig/vm/run --kernel $* --prepare

# Nothing waits for the linters, so they take the time that the rest leaves.
step-style: step-modules-6.12
	$(step) nice -n 15 tools/dev/lint/run clang-format shellcheck circles checkpatch sparse

step-tidy: step-configure
	$(step) nice -n 15 tools/dev/lint/run clang-tidy

step-unit: step-build
	$(step) tests/rig/driver/suites '~[slow]' unit

step-guest-6.1: levels = --five-levels
$(CHECK_KERNELS:%=step-guest-%): step-guest-%: step-vader step-modules-%
	$(step) $(call guest,$*) $(levels) --timeout 900 tests/rig/driver/suites '~[slow]' $(GUEST_SUITES) mpi

step-slow: step-build step-modules-6.12
	$(step) $(call guest,6.12) --timeout 1200 tests/rig/driver/suites --if-any '[slow]~[debug]' unit $(GUEST_SUITES)

# Two guests share the debug kernel's work.
debug_steps = step-debug-1 step-debug-2
debug_cases = ~[slow],[debug]
ifdef DEBUG_BRIEFLY
step-debug-1: debug_cases = [teardown]~[slow]
step-debug-1: suites = integration
step-debug-2: suites = stress conformance
else
step-debug-1: suites = integration conformance api
step-debug-2: suites = stress preload cli mpi
endif
$(debug_steps): step-vader step-modules-debug
	$(step) $(call guest,debug) --timeout 1800 tests/rig/driver/suites '$(debug_cases)' $(suites)

step-harness: step-vader step-modules-6.12
	$(step) tests/rig/harness/run host guests

step-debug-harness: step-modules-debug
	$(step) tests/rig/harness/run debug

step-page-table-check: step-build step-modules-debug
	$(step) $(call guest,debug) --append page_table_check=on --module none tests/system/kernels/page-table-check \
		"$$(tests/rig/vm/run --kernel debug --prepare | sed -n 's/^module //p')"

step-movable: step-build step-modules-6.12
	$(step) $(call guest,6.12) --append movablecore=50% tests/rig/driver/suites '[movable]' integration

# Other guests have an AMD processor. On this one, mprotect(PROT_NONE) walks an attachment unannounced.
step-l1tf: step-build step-modules-6.12
	$(step) $(call guest,6.12) --l1tf sh -c 'grep -qw l1tf /proc/cpuinfo && exec "$$@"' sh \
		tests/rig/driver/suites '~[slow]' conformance

# Stands in for the vendors' kernels: Debian's oldest, with the fallbacks that it does not need itself.
step-fallbacks: step-build
	$(step) env XPMEM_KBUILD_FLAGS=XPMEM_FALLBACKS=1 $(call guest,5.10) --timeout 900 \
		tests/rig/driver/suites '[teardown]~[slow]' conformance integration

# A kernel that enforces module signatures does so until it reboots, so this case has its own guest.
step-signatures: step-build step-modules-6.12
	$(step) $(call guest,6.12) sh -c 'echo 1 >/sys/module/module/parameters/sig_enforce && exec "$$@"' sh \
		'$(XPMEM_BUILD)/tests/suites/cli/test-cli' '*unsigned module*'

.PHONY: check-protocol

check-protocol: ## Search a model of the module's locking exhaustively, with spin
	@tools/dev/install-packages spin
	@tests/rig/driver/run step-protocol

step-protocol:
	$(step) tests/protocol/check

.PHONY: check-breakages

check-breakages: ## Check that the suites catch deliberate faults in the module; BREAKAGES= picks some (slow)
	@tests/rig/driver/run step-breakages

step-breakages: step-build
	$(step) tests/system/breakages/check $(BREAKAGES)

step-breakages-fit:
	$(step) tests/system/breakages/check --fit

# The soak ends once it has had both its minutes and its kills; see docs/reliability.md.
SOAK_MINUTES ?= 30
SOAK_KILLS ?= 5000
SOAK_SEED ?= 1

.PHONY: soak

# The soak notices a stuck process itself, so the timeout is only for a guest that freezes.
soak: configure-tests ## Kill and restart 64 attached processes (SOAK_MINUTES, SOAK_KILLS, SOAK_SEED, KERNEL)
	$(compile) --target soak
	tests/rig/vm/run --kernel '$(KERNEL)' --cpus 4 --timeout $$((600 + $(SOAK_MINUTES) * 60 + $(SOAK_KILLS) * 10)) -- \
		env SOAK_MINUTES='$(SOAK_MINUTES)' SOAK_KILLS='$(SOAK_KILLS)' SOAK_SEED='$(SOAK_SEED)' \
		'$(XPMEM_BUILD)/tests/suites/stress/soak'

# Debian's Open MPI 4 over XPMEM.

TEARDOWN_RANKS ?= 32
TEARDOWN_ROUNDS ?= 2

.PHONY: openmpi4 check-openmpi4 check-openmpi4-teardown

openmpi4: configure-tests
	$(compile) --target xpmem xpmemctl mpi-buffers mpi-collectives mpi-finalize mpi-teardown confine
	tests/system/clients/openmpi4/build-vader

check-openmpi4: openmpi4
	tests/rig/vm/run --kernel $(KERNEL) tests/system/clients/openmpi4/check-buffers
	tests/rig/vm/run --kernel $(KERNEL) tests/system/clients/openmpi4/check-finalize 2 4 16
	tests/rig/vm/run --kernel $(KERNEL) tests/system/clients/openmpi4/check-tickets

teardown_jobs = tests/rig/vm/run --kernel $(KERNEL) --memory 4G --timeout $$((900 * $(TEARDOWN_ROUNDS))) \
	'$(XPMEM_BUILD)/tests/system/clients/mpi-teardown' $(TEARDOWN_ROUNDS) \
	tests/system/clients/openmpi4/mpirun xpmem -n $(TEARDOWN_RANKS) '$(XPMEM_BUILD)/tests/system/clients/mpi-collectives'

check-openmpi4-teardown: openmpi4 ## Finalize and kill Open MPI jobs of 32 ranks, repeatedly
	$(teardown_jobs)

step-openmpi4-teardown: step-vader
	$(step) $(teardown_jobs)

step-openmpi4-tickets: step-vader step-modules-6.12
	$(step) $(call guest,6.12) --timeout 900 tests/system/clients/openmpi4/check-tickets

.PHONY: check-qualify

check-qualify: ## Check that xpmemctl qualify finds a broken module, and passes ours at full length (slow)
	@tests/rig/driver/run step-qualify

step-qualify: step-build
	$(step) tests/system/qualify/check faults site whole

.PHONY: check-monitoring

check-monitoring: ## Check the metrics and alert rules with promtool, and the systemd units
	@tests/rig/driver/run step-monitoring

step-monitoring: step-build step-modules-6.12
	$(step) tests/system/monitoring/check

# Every client stack over XPMEM. STACKS= picks some of those that tests/system/clients/stacks runs.

STACKS ?= openmpi5 mvapich ucx libfabric hpcc

.PHONY: check-clients check-stacks check-preload check-doctor

check-clients: check-openmpi4 check-stacks check-preload check-doctor check-openmpi4-teardown ## Run every MPI stack, with XPMEM and under the preload

check-stacks: openmpi4
	tests/system/clients/stacks/prepare $(STACKS)
	tests/rig/vm/run --kernel $(KERNEL) --timeout 2400 tests/system/clients/stacks/check $(STACKS)

PRELOAD_STACKS ?= debian-openmpi5 debian-mpich debian-libfabric mpich43 mpich5 impi

check-preload: openmpi4
	tests/system/clients/stacks/prepare $(PRELOAD_STACKS)
	tests/rig/vm/run --kernel $(KERNEL) --timeout 1200 tests/system/clients/preload/check openmpi refused ucx $(PRELOAD_STACKS)

# HPC Challenge is a program on Open MPI 4, which the check always has.
doctor_stacks = $(filter-out hpcc,$(STACKS)) $(PRELOAD_STACKS)

check-doctor: openmpi4
	tests/system/clients/doctor/prepare $(doctor_stacks)
	tests/rig/vm/run --kernel $(KERNEL) --timeout 3600 tests/system/clients/doctor/check openmpi4 debian-ucx $(doctor_stacks)

MATRIX ?= builds 5.10 6.1 6.12 7.x arm64 arm64-64k
matrix_packages = patchelf debian-archive-keyring \
	$(if $(filter builds arm64-64k,$(MATRIX)),debug) \
	$(if $(filter arm64%,$(MATRIX)),g++-aarch64-linux-gnu qemu-system-arm)

.PHONY: check-matrix

check-matrix: ## Build and test on every supported kernel and on arm64; MATRIX='5.10 arm64' picks some
	@tools/dev/install-packages check $(matrix_packages)
	@tests/rig/driver/run $(MATRIX:%=step-matrix-%)

# One at a time, or the guests would starve each other into their deadlines.
step-matrix-%: step-configure
	@flock '$(BUILD)/matrix.lock' tests/rig/driver/step matrix-$* tests/system/kernels/matrix $*

packaging_packages = build-essential ccache debhelper debian-archive-keyring dh-dkms fakeroot git lintian \
	mmdebstrap rpm uidmap

.PHONY: check-packaging

check-packaging: ## Test installing from source, the debs and rpms, and DKMS in a guest (slow)
	@tools/dev/install-packages check $(packaging_packages)
	@tests/rig/driver/run step-sources step-packages step-root step-node

step-sources:
	$(step) tests/system/packaging/sources

step-sources-quick:
	$(step) tests/system/packaging/sources --quick

step-make-packages:
	$(step) --setup $(MAKE) -j1 deb rpm

step-packages: step-make-packages
	$(step) env PACKAGES='$(PACKAGES)' tests/system/packaging/packages

step-root: step-make-packages
	$(step) env PACKAGES='$(PACKAGES)' tests/system/packaging/root/run

step-node: step-make-packages
	$(step) env PACKAGES='$(PACKAGES)' tests/system/packaging/node/run

.PHONY: bench
bench: openmpi4 ## Benchmark in a guest; takes SCENARIOS=, RIVAL_KO=, NATIVE=1 and RECORD=1
	@tools/dev/install-packages netpipe-openmpi
	$(compile) --target cache-hit xpmemctl xpmem-bench xpmem-bench-lines xpmem-bench-report
	tests/bench/run $(if $(RIVAL_KO),--rival '$(RIVAL_KO)') $(if $(filter-out 0,$(NATIVE)),--native) \
		$(if $(filter-out 0,$(RECORD)),--record) $(SCENARIOS)

.PHONY: bench-preload
bench-preload: configure-tests ## Count Open MPI's instructions with and without the preload, in a guest
	$(compile) --target xpmem mpi-latency
	tests/rig/vm/run --kernel $(KERNEL) --icount --timeout 900 tests/system/clients/preload/measure

survivor = $(XPMEM_BUILD)/tests/demo/survivor

.PHONY: demo

demo: ## Run Debian's own Open MPI over XPMEM in a throwaway guest
	@tools/dev/install-packages demo
	@echo '== Building the library and xpmemctl'
	@$(MAKE) -s userspace
	@$(MAKE) -s '$(survivor)'
	@echo '== Booting a QEMU guest; nothing is loaded into your own kernel'
	@tests/rig/vm/run --kernel $(KERNEL) tests/demo/show

$(survivor): tests/demo/survivor.cpp $(wildcard userspace/include/xpmem/*.hpp)
	mkdir -p '$(@D)'
	$(CXX) -std=c++20 -Wall -Wextra -Werror -I userspace/include $< -o '$@' \
		-L '$(XPMEM_BUILD)/userspace' '-Wl,-rpath,$(XPMEM_BUILD)/userspace' -lxpmem
