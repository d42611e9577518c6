# SPDX-License-Identifier: LGPL-2.1-or-later
# Installing from source. With DESTDIR, files are only staged: no depmod, ldconfig or dkms runs.

PREFIX ?= /usr/local
# The kernel, udev and systemd look in fixed places, whatever PREFIX is.
MODULE_DIR ?= /lib/modules/$(kernel_release)/updates
UDEV_RULES_DIR ?= /etc/udev/rules.d
MODULES_LOAD_DIR ?= /etc/modules-load.d
# Like CMAKE_FLAGS, for the install targets alone.
INSTALL_CMAKE_FLAGS ?=

version := $(shell packaging/version)
kernel_release = $(or $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	'$(KDIR)/include/generated/utsrelease.h' 2>/dev/null),$(shell uname -r))
boot_name = xpmem
dkms_sources = /usr/src/xpmem-$(version)
# What cmake installed, so that uninstall needs no build directory.
installed_files = $(DESTDIR)$(PREFIX)/share/xpmem/installed-files
unless_staged = $(if $(DESTDIR),@exit 0;,)
refresh_libraries = $(unless_staged) if [ "$$(id -u)" = 0 ]; then ldconfig; fi

.PHONY: install install-userspace install-library install-module install-dkms install-boot-files \
	uninstall uninstall-userspace uninstall-module

install: install-module install-userspace ## Install the module, the library and xpmemctl (PREFIX, DESTDIR, KDIR, TESTS=1)

# The first reuses what `make` built, so that `sudo make install` compiles nothing as root.
install-userspace: with_tool = ON
install-library: with_tool = OFF
install-library: override BUILD := $(BUILD)/library
install-userspace install-library:
	$(configure) -DBUILD_TESTING=OFF -DXPMEM_BUILD_TOOLS=$(with_tool) '-DCMAKE_INSTALL_PREFIX=$(PREFIX)' \
		$(INSTALL_CMAKE_FLAGS)
	$(compile)
	DESTDIR='$(DESTDIR)' cmake --install '$(BUILD)'
	mkdir -p '$(DESTDIR)$(PREFIX)/share/xpmem'
	touch '$(installed_files)'
	sort -u -o '$(installed_files)' '$(installed_files)' '$(BUILD)/install_manifest.txt'
	$(refresh_libraries)

install-module: module install-boot-files
	install -D -m 644 kernel/xpmem.ko '$(DESTDIR)$(MODULE_DIR)/xpmem.ko'
	$(unless_staged) depmod '$(kernel_release)'

install-dkms: install-boot-files
	mkdir -p '$(DESTDIR)$(dkms_sources)'
	files=$$(packaging/source-files) && echo "$$files" | grep -E '^(kernel/|dkms\.conf$$)' | \
		xargs cp --parents -t '$(DESTDIR)$(dkms_sources)'
	$(unless_staged) dkms install 'xpmem/$(version)' -k '$(kernel_release)'

install-boot-files:
	install -D -m 644 packaging/udev/60-xpmem.rules '$(DESTDIR)$(UDEV_RULES_DIR)/60-$(boot_name).rules'
	install -D -m 644 packaging/modules-load/xpmem.conf '$(DESTDIR)$(MODULES_LOAD_DIR)/$(boot_name).conf'

uninstall: uninstall-module uninstall-userspace ## Remove what the install targets installed

# A timer that another prefix or a package installed stays enabled.
uninstall-userspace:
	$(unless_staged) timer=xpmem-sweep.timer; \
	if [ /etc/systemd/system/timers.target.wants/$$timer -ef '$(PREFIX)/lib/systemd/system/'$$timer ]; then \
		systemctl --no-reload disable $$timer && { [ ! -d /run/systemd/system ] || systemctl stop $$timer; }; \
	fi
	@if [ -e '$(installed_files)' ]; then \
		while IFS= read -r file; do rm -fv '$(DESTDIR)'"$$file" || exit; done <'$(installed_files)'; \
		rm '$(installed_files)'; \
		find '$(DESTDIR)$(PREFIX)' -maxdepth 4 -type d -name xpmem -empty -delete; \
	else \
		echo 'No library or tool was installed under $(DESTDIR)$(PREFIX): is PREFIX right?'; \
	fi
	$(refresh_libraries)

uninstall-module:
	$(unless_staged) if [ -e '$(dkms_sources)' ]; then dkms remove 'xpmem/$(version)' --all; fi
	rm -rf '$(DESTDIR)$(dkms_sources)'
	rm -f '$(DESTDIR)$(UDEV_RULES_DIR)/60-xpmem.rules' '$(DESTDIR)$(MODULES_LOAD_DIR)/xpmem.conf'
	@if [ -e '$(DESTDIR)$(MODULE_DIR)/xpmem.ko' ]; then \
		rm -v '$(DESTDIR)$(MODULE_DIR)/xpmem.ko' $(if $(DESTDIR),,&& depmod '$(kernel_release)'); \
	fi
