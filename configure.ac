AC_PREREQ([2.69])
AC_INIT([gpu-checker], [0.1.0])
AC_CONFIG_SRCDIR([src/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AC_PROG_SED
AC_PROG_AWK
AC_PROG_LN_S
AC_SUBST([ARFLAGS], [cr])
AM_PROG_AR
AC_PROG_RANLIB

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARN_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes"
AS_IF([test "$enable_werror" = yes], [WARN_CFLAGS="$WARN_CFLAGS -Werror"])
AC_SUBST([WARN_CFLAGS])

AC_ARG_WITH([slurm],
    [AS_HELP_STRING([--with-slurm=PREFIX], [use the Slurm that is installed under PREFIX])])
slurm_bindir=/usr/bin
SLURM_PREFIX=
dnl The compiler searches /usr already, and -isystem would change the order of its own folders.
AS_CASE([$with_slurm], [''|yes|/usr|/usr/], [], [/*], [
    dnl Otherwise the system's Slurm would be used without a word.
    AS_IF([test ! -f "$with_slurm/include/slurm/slurm.h"],
        [AC_MSG_ERROR([--with-slurm: there is no $with_slurm/include/slurm/slurm.h])])
    SLURM_PREFIX=$with_slurm
    slurm_bindir=$with_slurm/bin
    dnl As system headers, so that our warnings do not apply to them.
    CPPFLAGS="$CPPFLAGS -isystem $with_slurm/include"
    for dir in "$with_slurm/lib64" "$with_slurm/lib"; do
        test -d "$dir" && LDFLAGS="$LDFLAGS -L$dir -Wl,-rpath,$dir"
    done],
    [AC_MSG_ERROR([--with-slurm needs a full path, such as /opt/slurm])])
AC_SUBST([SLURM_PREFIX])
AC_DEFINE_UNQUOTED([SLURM_BINDIR], ["$slurm_bindir"], [Where scontrol is, if not on the PATH.])

dnl Not systemd's own folder by default, which would take a prefixed install out of its prefix.
AC_ARG_WITH([systemdsystemunitdir],
    [AS_HELP_STRING([--with-systemdsystemunitdir=DIR],
        [where the systemd units go @<:@PREFIX/lib/systemd/system@:>@])])
AS_CASE([$with_systemdsystemunitdir],
    [''|yes], [systemdsystemunitdir='${prefix}/lib/systemd/system'],
    [no], [systemdsystemunitdir=],
    [systemdsystemunitdir=$with_systemdsystemunitdir])
AC_SUBST([systemdsystemunitdir])

dnl Everything that is missing is collected and named at once, with its packages.
dnl MISSING(what, Debian package, RHEL package)
m4_define([MISSING], [missing="$missing
  $1: install $2 (Debian, Ubuntu) or $3 (RHEL)"])
missing=

m4_ifndef([PKG_PROG_PKG_CONFIG],
    [m4_fatal([install pkg-config (Debian, Ubuntu) or pkgconf-pkg-config (RHEL) first])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [MISSING([pkg-config], [pkg-config], [pkgconf-pkg-config])])
PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.56], [],
    [MISSING([GLib 2.56], [libglib2.0-dev], [glib2-devel])])
PKG_CHECK_MODULES([SSH], [libssh >= 0.9], [], [MISSING([libssh 0.9], [libssh-dev], [libssh-devel])])
PKG_CHECK_MODULES([CURL], [libcurl >= 7.61], [],
    [MISSING([libcurl 7.61], [libcurl4-openssl-dev], [libcurl-devel])])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11], [],
    [MISSING([jansson 2.11], [libjansson-dev], [jansson-devel])])
PKG_CHECK_MODULES([EXPAT], [expat], [], [MISSING([expat], [libexpat1-dev], [expat-devel])])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.26], [],
    [MISSING([SQLite 3.26], [libsqlite3-dev], [sqlite-devel])])

dnl Before glibc 2.34, each of these has a library of its own.
AC_SEARCH_LIBS([timer_create], [rt])
AC_CHECK_FUNC([dlopen], [], [DL_LIBS=-ldl])
AC_SUBST([DL_LIBS])

dnl Neither libslurm nor iniparser has a pkg-config file everywhere.
AC_CHECK_HEADER([slurm/slurm.h], [AC_CHECK_LIB([slurm], [slurm_init], [SLURM_LIBS=-lslurm])])
AS_IF([test -z "$SLURM_LIBS"],
    [MISSING([libslurm (or give --with-slurm=PREFIX)], [libslurm-dev], [slurm-devel])])
AC_SUBST([SLURM_LIBS])
AC_CHECK_MEMBERS([slurm_conf_t.prolog_cnt, slurm_conf_t.prolog_timeout,
                  slurm_conf_t.health_check_timeout], [], [], [[#include <slurm/slurm.h>]])

AC_CHECK_HEADERS([iniparser/iniparser.h iniparser.h],
    [AC_CHECK_LIB([iniparser], [iniparser_set_error_callback], [INIPARSER_LIBS=-liniparser])
     break])
AS_IF([test -z "$INIPARSER_LIBS"], [MISSING([iniparser 4.1], [libiniparser-dev], [iniparser-devel])])
AC_SUBST([INIPARSER_LIBS])

AS_IF([test -n "$missing"], [AC_MSG_ERROR([these are missing:$missing
On Debian and Ubuntu, "$srcdir/contrib/install-deps build" installs them all.])])

AC_DEFINE([GLIB_VERSION_MIN_REQUIRED], [GLIB_VERSION_2_56], [The GLib of RHEL 8.])
AC_DEFINE([GLIB_VERSION_MAX_ALLOWED], [GLIB_VERSION_2_56], [Warn about anything newer.])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
