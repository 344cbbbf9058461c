# rpmbuild -tb crane-VERSION.tar.gz. On Debian add --nodeps, since rpm does not know dpkg's packages.
%global home /usr/lib/crane
%global units /usr/lib/systemd/system
%{!?build_directory: %global build_directory build-rpm}
%global _configure $source/configure
# The static library must hold machine code.
%global _lto_cflags %{nil}

Name:           crane
Version:        0.1.0
Release:        1%{?dist}
Summary:        Batch scheduler with Slurm's and LSF's commands
License:        LicenseRef-unspecified
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc glibc-static make python3 /usr/bin/protoc-c
BuildRequires:  pkgconfig(glib-2.0) pkgconfig(hwloc) pkgconfig(json-c) pkgconfig(libcgroup)
BuildRequires:  pkgconfig(libjwt) pkgconfig(lua) pkgconfig(libmariadb) pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libnghttp2)
BuildRequires:  mimalloc-devel
BuildRequires:  pkgconfig(libprotobuf-c) pkgconfig(libuv) pkgconfig(libxxhash) pkgconfig(munge)
BuildRequires:  pkgconfig(openssl) pkgconfig(pmix) pkgconfig(sqlite3) pkgconfig(yaml-0.1)
BuildRequires:  pkgconfig(ncursesw)
BuildRequires:  pkgconfig(libcurl) pkgconfig(pam) pkgconfig(zlib)

%description
Crane is a batch scheduler for HPC and AI clusters. It runs Slurm's scripts
from an unchanged slurm.conf, and LSF's bsub shares the same queue.

%package client
Summary:        Crane's commands and manual
Requires:       libyaml
Recommends:     munge

%description client
Crane's commands and manual. Only "crane" is on the PATH, so it installs beside
Slurm.

%package node
Summary:        Crane's agent for nodes and login machines
Requires:       %{name}-client = %{version}-%{release}, munge

%description node
craned, which runs a node's jobs or relays a login machine's commands.

%package controller
Summary:        Crane's controller, accounting and gateway
Requires:       %{name}-client = %{version}-%{release}, munge

%description controller
Crane's controller, its accounting daemon, the gateway for Slurm's own clients,
the REST API and the web page, and the adapters for Kubernetes and SCOW.

%package commands
Summary:        Crane's sbatch, bsub and the rest, on the PATH
Requires:       %{name}-client = %{version}-%{release}
Conflicts:      slurm

%description commands
Puts Crane's sbatch, squeue, bsub and the rest in /usr/bin.

%package devel
Summary:        Crane's C library
Requires:       %{name}-client = %{version}-%{release}, pkgconfig(glib-2.0), pkgconfig(libprotobuf-c)

%description devel
The static library and the headers with which a C program submits, lists and
waits for jobs.

%prep
%setup -q

# Crane has a prefix of its own, so that it installs beside Slurm.
%build
mkdir -p %{build_directory}
source=$(realpath --relative-to=%{build_directory} .)
cd %{build_directory}
%configure --prefix=%{home} --exec-prefix=%{home} --bindir=%{home}/bin --sbindir=%{home}/sbin \
    --datarootdir=%{_datadir} --disable-static-commands --enable-dependency-tracking
%make_build

%install
%make_install -C %{build_directory}
contribs/packaging/split %{buildroot} %{units} lists
sed -i 's,^/etc/,%%config(noreplace) &,' lists/client
find %{buildroot}%{_includedir}/crane -type d -printf '%%%%dir %{_includedir}/crane/%%P\n' >>lists/dev

%check
%make_build -C %{build_directory} check

# Nothing starts by itself, since Slurm may be running from the same slurm.conf. $1 is how many
# versions of the package will be left.
%preun node
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl disable --now craned || :
fi

%postun node
if [ -d /run/systemd/system ] && systemctl daemon-reload && [ "$1" != 0 ]; then
    systemctl try-restart craned || :
fi

%preun controller
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl disable --now cranectld cranedbd cranegw cranescow cranekube || :
fi

%postun controller
if [ -d /run/systemd/system ] && systemctl daemon-reload && [ "$1" != 0 ]; then
    systemctl try-restart cranectld cranedbd cranegw cranescow cranekube || :
fi

%files client -f lists/client
%dir %{home}
%dir %{home}/bin
%dir %{home}/sbin
%dir %{home}/lib
%dir %{home}/lib/crane
%dir %{_datadir}/crane
%dir %{_datadir}/crane/etc
%dir %{_datadir}/crane/etc/power
%dir %{_datadir}/doc/crane
%dir %{_datadir}/doc/crane/examples
%dir %{_datadir}/doc/crane/examples/coscheduling

%files node -f lists/node

%files controller -f lists/controller

%files commands -f lists/commands

%files devel -f lists/dev

%changelog
* Wed Dec 30 2026 Crane maintainers <maintainers@crane.example> - 0.1.0-1
- First release.
