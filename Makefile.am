ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src
# GCC 12 can take a loop over two arrays of one struct for a null dereference,
# and then drop calls to its function, unless null checks are kept.
AM_CFLAGS = -std=gnu11 -pthread -fvisibility=hidden -ffp-contract=off \
	-fno-delete-null-pointer-checks \
	-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wmissing-prototypes

# A Check suite links with these.
TEST_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/test $(CHECK_CFLAGS)
TEST_LIBS = libtestsupport.la libcore.la $(CHECK_LIBS)

bin_PROGRAMS =
check_LTLIBRARIES =
check_PROGRAMS =
dist_check_SCRIPTS =
lib_LTLIBRARIES =
noinst_LTLIBRARIES = libcore.la
noinst_PROGRAMS =
CLEANFILES =
EXTRA_DIST = LICENSE
TESTS =

# Python tests run from the top of the build tree, and leave the sources clean.
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(PYTHON) -B

libcore_la_SOURCES =
libcore_la_LIBADD = -lm

include src/base/local.am
include src/model/local.am
include src/model/generate.am
include src/shape/local.am
include src/route/local.am
include src/update/local.am
include src/verify/local.am
include src/mend/local.am
include src/measure/local.am
include src/learn/local.am
include src/io/local.am
include src/state/local.am
include src/engine/local.am
include src/opensm/local.am
include src/cli/local.am
include test/support/local.am
include test/soak/local.am
include test/sim/local.am
include test/project/local.am
include tools/local.am
include bench/local.am
include doc/local.am

EXTRA_DIST += debian/changelog debian/control debian/copyright debian/rules \
	debian/source/format debian/triggers geolash.spec

# The suites that need no simulator.
.PHONY: check-unit
check-unit:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(check_PROGRAMS)'

if !HAVE_CHECK
$(libtestsupport_la_OBJECTS): missing-check
endif

.PHONY: missing-check
missing-check:
	@echo "The tests need Check; install check (Debian) or check-devel (RPM)," \
		"and run configure again." >&2; exit 1
