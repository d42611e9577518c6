Name: xpmem
# Above other XPMEM packages of the same names, whose versions reach 2510.
Epoch: 1
Version: 2.10.0
Release: 1%{?dist}
Summary: Cross-process memory mapping
License: GPL-2.0-only AND LGPL-2.1-or-later
Source0: xpmem-%{version}.tar.gz
ExclusiveArch: x86_64 aarch64

%bcond_without tests

BuildRequires: cmake >= 3.18
%if 0%{?rhel} == 8
# GCC 8 has no C++20, and this is the newest toolset of RHEL 8.6. The build flags name the plug-in.
%global toolset gcc-toolset-11
BuildRequires: %{toolset}-gcc-c++ %{toolset}-annobin-plugin-gcc
%else
BuildRequires: gcc-c++
%endif
BuildRequires: make
BuildRequires: scdoc
BuildRequires: cmake(CLI11)
BuildRequires: cmake(fmt)
BuildRequires: json-devel
BuildRequires: pkgconfig(libkmod)
BuildRequires: pkgconfig(smartcols)
%if %{with tests}
BuildRequires: cmake(Catch2)
%endif

%global full_version %{epoch}:%{version}-%{release}
%global about %{expand:XPMEM lets a process map the memory of another, so that MPI ranks on one node
exchange messages with a single copy.}

%description
%{about}

%package dkms
Summary: Cross-process memory mapping: kernel module
License: GPL-2.0-only
BuildArch: noarch
Requires: dkms gcc make
Requires(posttrans): dkms
Requires(preun): dkms
Provides: xpmem = %{full_version}
Obsoletes: xpmem < 1:0
Obsoletes: kmod-xpmem < 1:0
Obsoletes: xpmem-kmod < 1:0
Obsoletes: xpmem-kmp-default < 1:0
Obsoletes: xpmem-modules < 1:0
# Each xpmem-kmod-RELEASE of openucx/xpmem provides this. Obsoletes matches only whole package names.
Conflicts: xpmem-kmod

%description dkms
%{about}

This package builds the module for each installed kernel that has headers,
loads it at boot, and opens /dev/xpmem to all users.

%package -n libxpmem
Summary: Cross-process memory mapping: library
License: LGPL-2.1-or-later

%description -n libxpmem
%{about}

This package has the library that Open MPI, MPICH, UCX and libfabric call,
and the preload for builds of them that lack XPMEM.

%package -n libxpmem-devel
Summary: Cross-process memory mapping: development files
License: LGPL-2.1-or-later
Requires: libxpmem%{?_isa} = %{full_version}

%description -n libxpmem-devel
%{about}

This package has the C and C++ headers, the manual pages, and the files for
pkg-config and CMake.

%package -n xpmemctl
Summary: Cross-process memory mapping: administration tool
License: LGPL-2.1-or-later
Requires: libxpmem%{?_isa} = %{full_version}

%description -n xpmemctl
%{about}

xpmemctl shows who shares what, explains faults and broken installations, and
removes the files that dead jobs left in /dev/shm.

%package tests
Summary: Cross-process memory mapping: test suites
License: LGPL-2.1-or-later
Requires: xpmemctl%{?_isa} = %{full_version}

%description tests
%{about}

This package has the suites with which "xpmemctl qualify" tests the module on
a node's own hardware and kernel.

%prep
%setup -q

%build
%{?toolset:. /opt/rh/%{toolset}/enable}
%{?set_build_flags}
cmake -S . -B build -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_LIBDIR=%{_lib} \
    -DCMAKE_INSTALL_LIBEXECDIR=%{_libexecdir} -DXPMEM_INSTALL_TESTS=%{with tests}
cmake --build build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build
install -m 644 -t %{buildroot}%{_datadir}/doc/xpmemctl docs/*.md
make install-dkms DESTDIR=%{buildroot} \
    UDEV_RULES_DIR=%{_prefix}/lib/udev/rules.d MODULES_LOAD_DIR=%{_prefix}/lib/modules-load.d

# After the transaction, when the package that this one replaces has taken its module away.
%posttrans dkms
[ -n "$(dkms status xpmem/%{version})" ] || dkms add xpmem/%{version} || exit
kernels= failed=
for build in /lib/modules/*/build; do
    [ -e "$build" ] || continue
    kernel=$(basename "$(dirname "$build")")
    kernels="$kernels $kernel"
    dkms install xpmem/%{version} -k "$kernel" || failed="$failed $kernel"
done
[ -n "$kernels" ] || echo "xpmem: no module was built, because no kernel has headers: install kernel-devel" >&2
if [ -n "$failed" ]; then
    echo "xpmem: the module did not build for$failed: see /var/lib/dkms/xpmem/%{version}/build/make.log" >&2
    exit 1
fi

%preun dkms
[ -z "$(dkms status xpmem/%{version})" ] || dkms remove xpmem/%{version} --all || :

%post -n libxpmem -p /sbin/ldconfig

%postun -n libxpmem -p /sbin/ldconfig

# What systemd's own macro does; that is missing where rpm is not the package manager.
%preun -n xpmemctl
if [ "$1" = 0 ] && command -v systemctl >/dev/null; then
    systemctl --no-reload disable xpmem-sweep.timer || :
    [ ! -d /run/systemd/system ] || systemctl stop xpmem-sweep.timer || :
fi

%files dkms
%license LICENSE LICENSE.GPL-2.0
/usr/src/xpmem-%{version}
%{_prefix}/lib/modules-load.d/xpmem.conf
%{_prefix}/lib/udev/rules.d/60-xpmem.rules

%files -n libxpmem
%license LICENSE LICENSE.LGPL-2.1
%{_libdir}/libxpmem-preload.so
%{_libdir}/libxpmem.so.*
%{_mandir}/man7/xpmem-preload.7*

%files -n libxpmem-devel
%{_includedir}/xpmem*
%{_libdir}/cmake/xpmem
%{_libdir}/libxpmem.a
%{_libdir}/libxpmem.so
%{_libdir}/pkgconfig/*xpmem.pc
%{_mandir}/man3/*
%{_mandir}/man7/xpmem.7*

%files -n xpmemctl
%license LICENSE LICENSE.LGPL-2.1
%doc %{_datadir}/doc/xpmemctl
%{_bindir}/xpmemctl
%{_prefix}/lib/systemd/system/xpmem-sweep.*
%{_datadir}/bash-completion/completions/xpmemctl
%{_mandir}/man[18]/*

%if %{with tests}
%files tests
%{_libexecdir}/xpmem
%endif

%changelog
* Tue Dec 29 2026 The XPMEM contributors - 1:2.10.0-1
- New release; docs/admin.md has the upgrade notes.
- Build the module anew for each kernel, and version the library's symbols.
- Move xpmem-preload(7) to libxpmem, and disable the timer when xpmemctl is removed.

* Fri Dec 25 2026 The XPMEM contributors - 1:2.9.0-1
- Build on RHEL 8, report a module that does not build, and ship the licences.
- Ship libxpmem-preload.so and libxpmem.a.

* Fri Dec 25 2026 The XPMEM contributors - 1:2.8.0-1
- First release.
