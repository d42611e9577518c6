# SPDX-License-Identifier: LGPL-2.1-or-later
# The source archive, and the packages built from it. All end up in $(PACKAGES).

PACKAGES ?= $(BUILD)/packages

source_archive = $(PACKAGES)/xpmem-$(version).tar.gz
deb_tree = $(PACKAGES)/xpmem-$(version)
rpm_top = $(abspath $(PACKAGES))/rpmbuild
# $(call require,PROGRAM,PACKAGE)
require = @command -v $(1) >/dev/null || { echo 'make $@ needs $(1): install $(2)' >&2; exit 2; }

.PHONY: dist deb rpm module-deb module-rpm

dist: ## Write the source archive to build/packages
	packaging/dist '$(source_archive)'

deb: dist ## Build the Debian packages in build/packages
	$(call require,dpkg-buildpackage,dpkg-dev)
	rm -rf '$(deb_tree)'
	tar -C '$(PACKAGES)' -xf '$(source_archive)'
	cp -r packaging/debian '$(deb_tree)'
	cd '$(deb_tree)' && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
	rm -r '$(deb_tree)'

# Where rpm is not the package manager, it cannot see that the build dependencies are installed.
rpm: dist ## Build the RPM packages in build/packages
	$(call require,rpmbuild,rpm-build (on Debian: rpm))
	MAKEFLAGS= rpmbuild -ta '$(source_archive)' --define '_topdir $(rpm_top)' \
		$$(rpm --quiet -q rpm 2>/dev/null || echo --nodeps)
	find '$(rpm_top)' -name '*.rpm' -exec mv -t '$(PACKAGES)' {} +
	rm -r '$(rpm_top)'

# The module for one kernel. Its packages conflict with xpmem-dkms, so they have a directory of their own.
module_packages = $(abspath $(PACKAGES))/modules
staged_module = $(module_packages)/$@.staged
# Each kernel's package has boot files of its own, so that several can be installed together.
# The module is built by now, and two runs of kbuild for a deb and an rpm would race.
stage_module = rm -rf '$(staged_module)' && $(MAKE) --old-file=module install-module 'DESTDIR=$(staged_module)' \
	'MODULE_DIR=/lib/modules/$(kernel_release)/updates' 'boot_name=xpmem-$(kernel_release)' \
	UDEV_RULES_DIR=/usr/lib/udev/rules.d MODULES_LOAD_DIR=/usr/lib/modules-load.d

module-deb: module ## Pack the module for the kernel in KDIR as a deb, in build/packages/modules
	$(call require,dpkg-deb,dpkg)
	+$(stage_module)
	packaging/module/deb '$(staged_module)' '$(kernel_release)' '$(module_packages)'
	rm -r '$(staged_module)'

module-rpm: module ## The same as an rpm
	$(call require,rpmbuild,rpm-build (on Debian: rpm))
	+$(stage_module)
	rpmbuild -bb packaging/module/spec --define 'staged $(staged_module)' \
		--define 'kernel_release $(kernel_release)' --define 'xpmem_version $(version)' \
		--define '_sourcedir $(CURDIR)' --define '_topdir $(staged_module).top'
	mv '$(staged_module).top'/RPMS/*/*.rpm '$(module_packages)'
	rm -r '$(staged_module)' '$(staged_module).top'
