AC_INIT([crane], [0.1.0])
AC_CONFIG_AUX_DIR([config])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AC_PROG_AWK

AC_CHECK_PROG([PROTOC_C], [protoc-c], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is missing: install protobuf-c-compiler])])
AC_CHECK_PROG([PYTHON], [python3], [python3])
AS_IF([test -z "$PYTHON"], [AC_MSG_ERROR([python3 is missing])])

PKG_CHECK_MODULES([GLIB], [glib-2.0 >= 2.68])
PKG_CHECK_MODULES([PROTOBUF], [libprotobuf-c >= 1.3])
PKG_CHECK_MODULES([UV], [libuv >= 1.41])
PKG_CHECK_MODULES([OPENSSL], [openssl >= 3.0])
PKG_CHECK_MODULES([MUNGE], [munge])
PKG_CHECK_MODULES([PAM], [pam])
PKG_CHECK_MODULES([JSON], [json-c >= 0.14])
PKG_CHECK_MODULES([PMIX], [pmix >= 4.2])
AC_SUBST([PMIX_VERSION], [`$PKG_CONFIG --modversion pmix`])
PKG_CHECK_MODULES([YAML], [yaml-0.1 >= 0.2])
PKG_CHECK_MODULES([JWT], [libjwt >= 1.10])
PKG_CHECK_MODULES([LUA], [lua5.4], [], [PKG_CHECK_MODULES([LUA], [lua >= 5.4])])
PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd >= 0.9.74])
PKG_CHECK_MODULES([NGHTTP2], [libnghttp2 >= 1.43])
PKG_CHECK_MODULES([CURL], [libcurl >= 7.71])
PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8])
PKG_CHECK_MODULES([ZLIB], [zlib >= 1.2.8])
PKG_CHECK_MODULES([SQLITE], [sqlite3 >= 3.24])
PKG_CHECK_MODULES([MARIADB], [libmariadb >= 3.1])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.0])
PKG_CHECK_MODULES([CGROUP], [libcgroup >= 2.0])
PKG_CHECK_MODULES([NCURSES], [ncursesw >= 6.1])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AC_ARG_ENABLE([sanitizers], [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
      [SANITIZE="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZE])

# With millions of jobs, glibc's allocator takes a quarter of the controller's time. ASan has its own.
AC_CHECK_HEADER([mimalloc.h], [], [AC_MSG_ERROR([mimalloc is missing: install libmimalloc-dev])])
AS_IF([test "$enable_sanitizers" != yes], [ALLOCATOR_LIBS=-lmimalloc])
AC_SUBST([ALLOCATOR_LIBS])

# Loading four libraries is a fifth of sbatch's time. Distributions may prefer them shared.
AC_ARG_ENABLE([static-commands],
              [AS_HELP_STRING([--disable-static-commands],
                              [link the commands to the shared GLib, protobuf-c and json-c])])
glib_needs=`$PKG_CONFIG --static --libs-only-l glib-2.0 | sed 's/-lglib-2.0//; s/-lpcre2-8//'`
AS_IF([test "$enable_static_commands" != no],
      [COMMAND_LIBS="-l:libjson-c.a -l:libprotobuf-c.a -l:libglib-2.0.a -l:libpcre2-8.a $glib_needs -lm"],
      [COMMAND_LIBS="$JSON_LIBS -lm"])
AC_SUBST([COMMAND_LIBS])

# The manual pages are made from what the built programs print.
AC_ARG_VAR([EMULATOR], [in a cross build, the command that runs the built programs])
AC_ARG_ENABLE([manual], [AS_HELP_STRING([--disable-manual], [make no manual pages])])
AS_IF([test "$cross_compiling" = yes && test -z "$EMULATOR"],
      [qemu=qemu-${host_alias%%-*}
       AC_CHECK_PROGS([EMULATOR], [$qemu $qemu-static])
       AS_IF([test -z "$EMULATOR" && test "$enable_manual" != no],
             [AC_MSG_ERROR([$qemu is missing: set EMULATOR, or give --disable-manual])])])
AM_CONDITIONAL([MANUAL], [test "$enable_manual" != no])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
