AC_PREREQ([2.69])
AC_INIT([geolash], [0.3.0])
AC_CONFIG_SRCDIR([src/opensm/plugin.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

# At -O2, GCC vectorises few of the loops over tables.
: "${CFLAGS=-g -O3}"
AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])

m4_ifndef([PKG_PROG_PKG_CONFIG],
  [m4_fatal([pkg-config's macros are missing; install the package pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"],
  [AC_MSG_ERROR([pkg-config is missing; install the package pkg-config])])

GL_NEED_MODULE([UMAD], [libibumad], [libibumad-dev], [rdma-core-devel])
GL_OPENSM
GL_NEED_MODULE([RDMA], [libibnetdisc libibmad libibumad],
  [libibnetdisc-dev and libibmad-dev], [infiniband-diags-devel])
GL_NEED_MODULE([JANSSON], [jansson], [libjansson-dev], [jansson-devel])
GL_NEED_MODULE([ZLIB], [zlib], [zlib1g-dev], [zlib-devel])

AC_ARG_WITH([graphviz], [AS_HELP_STRING([--without-graphviz],
  [draw only trees and grids as SVG @<:@default: use Graphviz if found@:>@])])
AS_IF([test -z "$with_graphviz"],
  [PKG_CHECK_EXISTS([libgvc], [with_graphviz=yes], [with_graphviz=no])])
AS_IF([test "$with_graphviz" != no], [
  GL_NEED_MODULE([GRAPHVIZ], [libgvc], [libgraphviz-dev], [graphviz-devel])
  GRAPHVIZ_CFLAGS="$GRAPHVIZ_CFLAGS -DHAVE_GRAPHVIZ"])

# Only the tests and benchmarks need these.
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
AC_ARG_VAR([PYTHON], [Python 3.10 or later, for the tests and benchmarks])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin$PATH_SEPARATOR$PATH])

AC_CONFIG_FILES([Makefile geolash.spec:rpm/geolash.spec.in])
AC_OUTPUT
AC_MSG_NOTICE([the plugin will load into OpenSM $OPENSM_VERSION only])
