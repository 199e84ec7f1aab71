#!/bin/sh
# Compiles the probes. Every javac 17 gives the same bytes; other versions need not.
set -eu
export LC_ALL=C
cd "$(dirname "$0")"

javac=${JAVAC:-${JAVA_HOME:+$JAVA_HOME/bin/}javac}
case $("$javac" -version) in
"javac 17"*) ;;
*)
    echo "the probes need the javac of JDK 17: set JAVA_HOME or JAVAC" >&2
    exit 1
    ;;
esac

draft=$(mktemp -d)
trap 'rm -r "$draft"' EXIT
prefix=$(./prefix.sh)
for source in java/*.java; do
    sed "s/Jtop\([A-Z]\)/$prefix\1/g" "$source" >"$draft/$prefix${source#java/Jtop}"
done
"$javac" --release 8 -Xlint:all -Werror -d "$draft" "$draft"/*.java
rm -rf classes
mkdir classes
# A dollar sign in a committed name would trouble shells and make. The JVM reads the name from the bytes.
for class in "$draft"/java/lang/*.class; do
    cp "$class" "classes/$(basename "$class" | tr '$' '-' | sed "s/$prefix/Jtop/")"
done
