# SPDX-License-Identifier: GPL-2.0-or-later
# Build with: rpmbuild -tb gpu-checker-VERSION.tar.gz
# On RHEL, enable EPEL and CodeReady Builder (PowerTools) first.

%{!?_unitdir:%global _unitdir /usr/lib/systemd/system}
%global timers gpu-checker.timer gpu-checker-idle.timer

Name:           gpu-checker
Version:        0.1.0
Release:        1%{?dist}
Summary:        Find broken GPUs on a Slurm cluster and drain their nodes
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  python3
BuildRequires:  iniparser-devel >= 4.1
BuildRequires:  slurm-devel
BuildRequires:  systemd-rpm-macros
BuildRequires:  pkgconfig(expat)
BuildRequires:  pkgconfig(glib-2.0) >= 2.56
BuildRequires:  pkgconfig(jansson) >= 2.11
BuildRequires:  pkgconfig(libcurl) >= 7.61
BuildRequires:  pkgconfig(libssh) >= 0.9
BuildRequires:  pkgconfig(sqlite3) >= 3.26

# libcurl-minimal, the default of RHEL 9, provides libcurl too, but has no SMTP for
# [email] smtp_server. Where it is installed, run: dnf swap libcurl-minimal libcurl
Recommends:     libcurl-full%{?_isa}

%description
gpu-checker probes NVIDIA GPUs over SSH or as Slurm's health check. It drains a
node whose fault a second probe confirms, reports it once by mail, and
brings repaired nodes back. It also shows who holds each GPU, and which jobs
leave theirs idle.

Nothing runs until it is set up: run "gpu-checker init" and "gpu-checker
doctor", then enable gpu-checker.timer.

%prep
%setup -q

%build
%configure --docdir=%{_docdir}/%{name} --with-systemdsystemunitdir=%{_unitdir}
%make_build

%install
%make_install

%check
%make_build check

# No preset is applied on installation: the site decides when to start.
%preun
%{?systemd_preun:%systemd_preun %{timers}}

%postun
%{?systemd_postun:%systemd_postun %{timers}}

%files
%license COPYING
%{_bindir}/gpu-checker
%{_libexecdir}/gpu-checker-hook
%{_libexecdir}/gpu-checker/
%{_unitdir}/gpu-checker*
%dir %{_datadir}/bash-completion
%dir %{_datadir}/bash-completion/completions
%{_datadir}/bash-completion/completions/gpu-checker
%{_mandir}/man*/gpu-checker*
%{_docdir}/%{name}/

%changelog
* Fri Dec 25 2026 gpu-checker maintainers - 0.1.0-1
- First release.
