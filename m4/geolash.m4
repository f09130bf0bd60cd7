# GL_NEED_MODULE(VARIABLE, MODULES, DEBIAN-PACKAGES, RPM-PACKAGES)
# PKG_CHECK_MODULES that names what to install, and keeps our warnings out of
# other people's headers.
AC_DEFUN([GL_NEED_MODULE], [
PKG_CHECK_MODULES([$1], [$2], [],
  [AC_MSG_ERROR([cannot find $2; install $3 (Debian) or $4 (RPM)])])
$1_CFLAGS=$(printf ' %s\n' "$$1_CFLAGS" | sed 's/ -I/ -isystem /g')
])

# GL_OPENSM
# Finds OpenSM's headers, and sets OPENSM_CPPFLAGS and OPENSM_VERSION, and for
# the tests OPENSM_PROGRAM.
AC_DEFUN([GL_OPENSM], [
AC_ARG_WITH([opensm], [AS_HELP_STRING([--with-opensm=DIR],
  [build for the OpenSM installed under, or built in, DIR @<:@/usr@:>@])])
AS_CASE([$with_opensm],
  [no], [AC_MSG_ERROR([geolash cannot be built without OpenSM's headers])],
  [''|yes], [with_opensm=/usr])

AC_MSG_CHECKING([for OpenSM's headers])
opensm_headers=
for directory in "$with_opensm/include/infiniband" "$with_opensm/include"; do
  AS_IF([test -f "$directory/opensm/osm_config.h"],
    [opensm_headers=$(cd "$directory" && pwd); break])
done
AC_MSG_RESULT([${opensm_headers:-no}])
AS_IF([test -z "$opensm_headers"],
  [AC_MSG_ERROR([OpenSM's headers are not under $with_opensm; install libopensm-dev (Debian) or opensm-devel (RPM), or name a built OpenSM with --with-opensm=DIR])])
AC_SUBST([OPENSM_CPPFLAGS], ["-isystem $opensm_headers $UMAD_CFLAGS"])

AC_PATH_PROG([OPENSM_PROGRAM], [opensm], [opensm],
  [$(cd "$with_opensm" && pwd)/sbin])

AC_MSG_CHECKING([for OpenSM's version])
OPENSM_VERSION=$(sed -n 's/^@%:@define OSM_VERSION "OpenSM \(.*\)"$/\1/p' \
  "$opensm_headers/opensm/osm_version.h")
AC_MSG_RESULT([${OPENSM_VERSION:-unknown}])
AS_IF([test -z "$OPENSM_VERSION"],
  [AC_MSG_ERROR([$opensm_headers/opensm/osm_version.h names no version; reinstall OpenSM's headers])])
AC_SUBST([OPENSM_VERSION])

saved_CPPFLAGS=$CPPFLAGS
CPPFLAGS="$OPENSM_CPPFLAGS $CPPFLAGS"
AC_CHECK_DECL([osm_register_external_routing_engine], [],
  [AC_MSG_ERROR([the headers of OpenSM $OPENSM_VERSION offer no external routing engines (see config.log); geolash needs OpenSM 3.3.23 or later])],
  [@%:@include <opensm/osm_config.h>
@%:@include <opensm/osm_opensm.h>])
CPPFLAGS=$saved_CPPFLAGS
])
