# One make for the whole tree. Each directory lists its files in a Local.am.
# Programs are built into bin/, sbin/ and lib/crane/, so a build directory works as a prefix.

AM_CPPFLAGS = -include config.h -I$(top_srcdir)/src -I$(top_builddir)/src \
	$(GLIB_CFLAGS) $(PROTOBUF_CFLAGS) $(UV_CFLAGS) $(OPENSSL_CFLAGS) $(MUNGE_CFLAGS) \
	$(JSON_CFLAGS) $(YAML_CFLAGS) $(XXHASH_CFLAGS) $(HWLOC_CFLAGS) $(CGROUP_CFLAGS)
AM_CPPFLAGS += $(PMIX_CFLAGS:-I%=-isystem %) -DLIBPMIX_VERSION=$(PMIX_VERSION)
AM_CPPFLAGS += $(JWT_CFLAGS) $(MICROHTTPD_CFLAGS)
AM_CPPFLAGS += $(LUA_CFLAGS:-I%=-isystem %)
AM_CPPFLAGS += $(SQLITE_CFLAGS) $(MARIADB_CFLAGS:-I%=-isystem %)
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla \
	$(WERROR) $(SANITIZE) -fPIC -fvisibility=hidden -fstack-protector-strong \
	-ffunction-sections -fdata-sections -pthread
# A command's start-up is most of its time: it loads only the libraries that it calls.
AM_LDFLAGS = -Wl,--as-needed -Wl,--gc-sections -pthread
ARFLAGS = cr

bin_PROGRAMS =
sbin_PROGRAMS =
check_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES =
noinst_DATA =
MOSTLYCLEANFILES =
INSTALL_STEPS =
UNINSTALL_STEPS =
SCHEMAS =
GENERATED =
EXTRA_DIST = $(SCHEMAS)

# Link order follows the direction of includes.
UTIL_LIBS = libutil-crane.a
MODEL_LIBS = libmodel.a $(UTIL_LIBS)
PROTO_LIBS = libproto.a $(MODEL_LIBS)
CLIENT_LIBS = libcrane.a $(PROTO_LIBS)
SLURM_LIBS = libslurm-compat.a $(CLIENT_LIBS)
# LSF's commands use libslurm-compat only to find the cluster in slurm.conf.
LSF_LIBS = liblsf-compat.a $(SLURM_LIBS)
LIBS += $(GLIB_LIBS) $(PROTOBUF_LIBS)

include src/util/Local.am
include src/http/Local.am
include src/model/Local.am
include src/proto/Local.am
include src/client/Local.am
include src/metrics/Local.am
include src/ctld/Local.am
include src/ctld/test/faults/Local.am
include src/sim/Local.am
include src/dbd/Local.am
include src/craned/Local.am
include src/ctld/predictor/Local.am
include src/plugin/Local.am
include src/craned/confine/Local.am
include src/craned/container/Local.am
include src/craned/gpus/Local.am
include src/craned/pmi/Local.am
include src/compat/slurm/Local.am
include src/compat/lsf/Local.am
include src/clerk/Local.am
include src/web/Local.am
include src/gw/Local.am
include src/crane/Local.am
include src/crane/top/Local.am
include contribs/monitoring/Local.am
include contribs/pam/Local.am
include contribs/scow/Local.am
include contribs/kubernetes/Local.am
include src/manual/Local.am
include testsuite/Local.am
include contribs/packaging/Local.am
include etc/Local.am
include doc/Local.am

BUILT_SOURCES = $(SCHEMAS:.proto=.pb-c.c) $(SCHEMAS:.proto=.pb-c.h) $(GENERATED)
CLEANFILES = $(BUILT_SOURCES)

src/%.pb-c.c src/%.pb-c.h: src/%.proto
	$(AM_V_GEN)$(MKDIR_P) src && $(PROTOC_C) -I$(top_srcdir)/src --c_out=src $<

# What automake has no rule for. Templates are filled in only now, since the prefix may be given as
# late as `make install`.
install-data-local: $(INSTALL_STEPS)
uninstall-local: $(UNINSTALL_STEPS)
.PHONY: $(INSTALL_STEPS) $(UNINSTALL_STEPS)
FILL_IN = umask 022 && sed $(foreach name,VERSION bindir exec_prefix includedir libdir sbindir, \
	-e 's|[@]$(name)@|$($(name))|g')

TESTS = $(check_PROGRAMS)
LOG_COMPILER = $(EMULATOR)
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/config/tap-driver.sh
