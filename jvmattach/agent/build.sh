#!/bin/sh
# Builds the agent for each processor. The headers of any JDK from 11 on give the same bytes.
set -eu
export LC_ALL=C
cd "$(dirname "$0")"

jdk=${JAVA_HOME:-$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")}
if ! grep -qs SampledObjectAlloc "$jdk/include/jvmti.h"; then
    echo "the agent needs the headers of JDK 11 or later: set JAVA_HOME" >&2
    exit 1
fi

# build NAME FLAGS...
build() {
    output=jtop-agent-$1.so
    shift
    # A JVM warns on its standard error about a library that does not say noexecstack.
    "${CLANG:-clang-14}" "$@" -std=gnu11 -O2 -Wall -Wextra -Werror -DCLASS_PREFIX="$(../../internal/jvm/probes/prefix.sh)" \
        -isystem "$jdk/include" -isystem "$jdk/include/linux" \
        -ffreestanding -fPIC -fvisibility=hidden -fno-stack-protector -fno-ident \
        -fasynchronous-unwind-tables -fno-omit-frame-pointer \
        -shared -nostdlib -Wl,--no-undefined,--build-id=none,--hash-style=both,-z,noexecstack,-z,relro,-z,now \
        -o "$output" ./*.c
    chmod 644 "$output"
}

build amd64 --target=x86_64-linux-gnu
# Outlined atomics would need libgcc, and a kernel's pages can be as large as 64 KiB.
build arm64 --target=aarch64-linux-gnu -nostdlibinc -isystem /usr/aarch64-linux-gnu/include -fuse-ld=lld-14 \
    -mno-outline-atomics -mbranch-protection=standard -Wl,-z,max-page-size=65536
