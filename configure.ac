AC_INIT([geolash], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall])
AM_SILENT_RULES([yes])
AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_SUBST([OPENSM_CPPFLAGS], ["-isystem /usr/include/infiniband"])
PKG_CHECK_MODULES([CHECK], [check])
PKG_CHECK_MODULES([JANSSON], [jansson])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([GRAPHVIZ], [libgvc])
PKG_CHECK_MODULES([RDMA], [libibnetdisc libibmad libibumad])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
