#!/bin/sh
# Usage: build.sh TARGET [--with-git]      (as root, on Debian 12; needs micromamba, python3)
# Builds a Windows Python under wine 10, and leaves TARGET/bin/{wine,wpython,wgit,wstop,wwait}.
#   --with-git         cross-compiles a native git.exe from Debian's source (3 CPU minutes)
#   GIT_EXE=FILE       or reuses one built before
#   SH_EXE=FILE        a busybox-w32 binary, which git needs to run hooks.
set -eu
mkdir -p "${1:?target folder}"
T=$(cd "$1" && pwd) R=$(cd "$1" && pwd)/wine
L=$R/usr/lib/x86_64-linux-gnu
mkdir -p "$T/bin" "$T/git/bin"

# apt with private lists: the machine's own mirror, for another suite or for sources.
private_apt() { # TYPE SUITE ARGUMENTS...
	d=$T/apt/$2 && mkdir -p "$d/parts" "$d/lists/partial" && : >"$d/status"
	awk 'BEGIN {RS=""} NR==1' /etc/apt/sources.list.d/debian.sources |
		sed "s/^Types:.*/Types: $1/; s/^Suites:.*/Suites: $2/" >"$d/parts/a.sources"
	shift 2
	for command in update "$*"; do
		# shellcheck disable=SC2086
		(cd "$d" && apt-get -qq -o APT::Sandbox::User=root -o Dir::Etc::SourceList=/dev/null \
			-o Dir::Etc::SourceParts="$d/parts" -o Dir::State::Lists="$d/lists" \
			-o Dir::State::status="$d/status" -o Dir::Cache="$d" $command)
	done
}

python3 -m venv "$T/tools" && "$T/tools/bin/pip" install -qq uv patchelf

# Debian 12's wine 8 can't load pydantic-core, so unpack Debian 13's, with its own libc.
private_apt deb trixie download wine64 libwine libc6 libunwind8 libgcc-s1 liblzma5 libz-mingw-w64
for deb in "$T"/apt/trixie/*.deb; do dpkg -x "$deb" "$R"; done
cp "$R/usr/x86_64-w64-mingw32/lib/zlib1.dll" "$L/wine/x86_64-windows/"
printf 'Wine builtin DLL%16s' '' | tr ' ' '\0' | sed 's/^Wine.builtin.DLL/Wine builtin DLL/' |
	dd of="$L/wine/x86_64-windows/zlib1.dll" bs=1 seek=64 conv=notrunc status=none
rm -rf "$L/wine/i386-windows"
ln -sfn . "$R/usr/share/wine/wine" # Where a moved wineserver looks for its tables.
for program in wine64 wineserver64; do
	"$T/tools/bin/patchelf" --set-interpreter "$L/ld-linux-x86-64.so.2" "$R/usr/lib/wine/$program"
	"$T/tools/bin/patchelf" --force-rpath --set-rpath "$L" "$R/usr/lib/wine/$program"
done
sed -i "s,=/usr/lib,=$R/usr/lib,; s/ -p0 / -p60 /" "$R/usr/lib/wine/wineserver"

CONDA_OVERRIDE_WIN=10 MAMBA_ROOT_PREFIX=$T/mamba \
	micromamba create -y -p "$T/python" --platform win-64 -c conda-forge python=3.12 >"$T/mamba.log"
"$T/tools/bin/uv" pip install -q --no-cache --python "$T/tools/bin/python" --python-version 3.12 \
	--python-platform x86_64-pc-windows-msvc --only-binary :all: \
	--target "$T/python/Lib/site-packages" pip pytest hypothesis

if [ "${2-}" = --with-git ]; then
	apt-get install -qq -y --no-install-recommends gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev
	private_apt deb-src bookworm source --download-only git
	mkdir -p "$T/apt/git" && cd "$T/apt/git"
	tar xf ../bookworm/git_*.orig.tar.xz --strip-components=1
	sed -i 's/<\(NTSecAPI\|Psapi\|tlHelp32\)\.h>/\L&/' wrapper.c compat/win32/*.c
	sed -i '1i #undef DETECT_MSYS_TTY' compat/winansi.c # It crashes on wine's unnamed pipes.
	x=x86_64-w64-mingw32
	printf '%s\n' "CC=$x-gcc" "AR=$x-ar" "RC=$x-windres -O coff" 'CFLAGS=-O0 -w' LDFLAGS=-static \
		NO_OPENSSL=1 NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_ICONV=1 NO_PERL=1 NO_TCLTK=1 \
		USE_GETTEXT_SCHEME= NEEDS_LIBICONV= USE_LIBPCRE= USE_NED_ALLOCATOR= >config.mak
	make -s -j2 uname_S=MINGW uname_R=3.0 uname_M=x86_64 uname_O=Msys MSYSTEM=MINGW64 git.exe
	GIT_EXE=$PWD/git.exe
	cd "$T"
fi
for name in git git-upload-pack git-receive-pack; do
	[ -z "${GIT_EXE-}" ] || cp "$GIT_EXE" "$T/git/bin/$name.exe"
done
[ -z "${SH_EXE-}" ] || cp "$SH_EXE" "$T/git/bin/sh.exe"

Z=Z:$(printf %s "$T" | tr / '\134')
wrapper() { # numpy needs Microsoft's ucrtbase, which comes with this Python.
	cat >"$T/bin/$1" <<-END
		#!/bin/sh
		unset TMPDIR # Debian's wine aborts if it is set.
		export WINEPREFIX='$T/prefix' WINEDEBUG=-all LC_ALL=C.UTF-8
		export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;ucrtbase=n,b'
		export WINEPATH='$Z\\git\\bin;$Z\\python;$Z\\python\\Scripts;$Z\\python\\Library\\bin'
		exec $2 "\$@"
	END
	chmod +x "$T/bin/$1"
}
wrapper wine "'$R/usr/lib/wine/wine64'"
wrapper wpython "'$R/usr/lib/wine/wine64' '$T/python/python.exe'"
wrapper wgit "'$R/usr/lib/wine/wine64' '$T/git/bin/git.exe'"
wrapper wstop "'$R/usr/lib/wine/wineserver' -k"
wrapper wwait "'$R/usr/lib/wine/wineserver' -w"
"$T/bin/wine" wineboot -i </dev/null >"$T/wineboot.log" 2>&1
rm -rf "$T/apt" "$T/mamba"
"$T/bin/wpython" -c 'import sqlite3, sys; print(sys.version, sqlite3.sqlite_version)' </dev/null 2>&1 | cat
