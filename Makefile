# SPDX-License-Identifier: LGPL-2.1-or-later
# The front door: kbuild builds kernel/, and CMake the rest. `make help` lists the targets.

BUILD ?= build
KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
# The guest kernel of demo, test and shell.
KERNEL ?= 6.12
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
# TESTS=1 also builds and installs the suites that `xpmemctl qualify` runs.
TESTS ?= 0

export XPMEM_BUILD := $(abspath $(BUILD))
export XPMEM_JOBS := $(JOBS)
MAKEFLAGS += --no-print-directory

# Evaluated late, because Ninja may only just have been installed.
configure = $(if $(shell command -v ninja),CMAKE_GENERATOR=Ninja) cmake -S . -B '$(BUILD)' \
	--log-level=WARNING '-DXPMEM_INSTALL_TESTS=$(TESTS)' $(CMAKE_FLAGS)
compile = MAKEFLAGS= cmake --build '$(BUILD)' --parallel $(JOBS)

.PHONY: all module userspace configure-tests tests packages lint clean help

all: module userspace ## Build the module, the library and xpmemctl (the default)

module: ## Build kernel/xpmem.ko for the headers in KDIR
	$(MAKE) -C kernel KDIR='$(abspath $(KDIR))'

userspace: ## Build the library and xpmemctl in BUILD
	$(configure) -DBUILD_TESTING=OFF
	$(compile)

packages: ## Install the packages that the tests and linters need
	@tools/dev/install-packages check

configure-tests: packages
	$(configure) -DBUILD_TESTING=ON -DXPMEM_WERROR=ON

tests: configure-tests
	$(compile)

lint: configure-tests ## Run checkpatch, sparse, clang-format, clang-tidy and shellcheck
	@tools/dev/lint/run

clean: ## Remove what was built; downloads and test kernels stay in the cache
	@[ '$(BUILD)' = build ] || [ ! -e '$(BUILD)' ] || [ -e '$(BUILD)/CMakeCache.txt' -a ! -e '$(BUILD)/CMakeLists.txt' ] || \
		{ echo '$(BUILD) is not a build directory: not removing it' >&2; exit 2; }
	rm -rf '$(BUILD)'
	if [ -e kernel/Module.symvers ] || [ -e kernel/main.o ]; then $(MAKE) -C kernel KDIR='$(abspath $(KDIR))' clean; fi

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z][a-z0-9-]*:.*## / { printf "  %-24s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

include packaging/install.mk packaging/packages.mk tests/tests.mk
